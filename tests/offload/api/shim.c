#include "shim.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/wait.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/allocator_interface.h>
#endif

static void note(Life *life, const char *event) {
  if (life->count < (int)(sizeof life->events / sizeof *life->events))
    life->events[life->count++] = event;
}

static bool on_step(TandemStep step, void *data) {
  note(data, tandem_step_name(step));
  return (int)step != ((Life *)data)->stop_at;
}

static void note_destructor(Life *life) { note(life, "user's destructor"); }

TandemInterpreter *shim_create(TandemOptions options, Life *life, char **error) {
  options.device = options.device ? options.device : "cpu";
  options.on_step = on_step;
  options.data = life;
  TandemInterpreter *interpreter = tandem_create(&options, error);
  if (interpreter) {
    tandem_map(interpreter, "note_destructor", (void *)note_destructor);
    tandem_map(interpreter, "life", life);
  }
  return interpreter;
}

void *shim_emit(TandemInterpreter *interpreter, int format, size_t *size) {
  return tandem_emit(interpreter, NULL, format, size);
}

static int count_entries(const char *path) {
  int count = 0;
  DIR *folder = opendir(path);
  if (!folder)
    return -1;
  while (readdir(folder))
    count++;
  closedir(folder);
  return count;
}

int shim_descriptors(void) { return count_entries("/proc/self/fd"); }

int shim_threads(void) { return count_entries("/proc/self/task"); }

bool shim_has_children(void) { return waitpid(-1, NULL, WNOHANG) != -1; }

long shim_heap_bytes(void) {
#if __has_feature(address_sanitizer)
  return (long)__sanitizer_get_current_allocated_bytes();
#else
  return (long)(mallinfo2().uordblks + mallinfo2().hblkhd);
#endif
}

long shim_mappings(void) {
  long count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  if (!maps)
    return -1;
  for (int c = fgetc(maps); c != EOF; c = fgetc(maps))
    count += c == '\n';
  fclose(maps);
  return count;
}
