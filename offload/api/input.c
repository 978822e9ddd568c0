// The functions of tandem.h that tell when typed input has become a whole cell.
#include "offload/cells/scanner.h"

TandemInput *tandem_input_new(void) { return scanner_new(); }

void tandem_input_free(TandemInput *input) { scanner_free(input); }

TandemInputState tandem_input_add(TandemInput *input, const char *line, size_t size) {
  return scanner_add(input, line, size);
}

bool tandem_input_continues(const TandemInput *input, const char *line, size_t size) {
  return scanner_continues(input, line, size);
}
