// Lets the Python package redirect std::cout and the other standard C++ streams. The package
// assigns to C's stdout and stderr, but each C++ stream keeps the FILE that it was created with,
// and only C++ code can change that. apps/python/tandem/_output.py decides when to do so.
#include <ext/stdio_sync_filebuf.h>
#include <iostream>

namespace {

// A stream to which the program has given a buffer of its own is left alone.
template <class Char> void redirect(std::basic_ostream<Char> &stream, FILE *from, FILE *to) {
  using Buffer = __gnu_cxx::stdio_sync_filebuf<Char>;
  auto *buffer = dynamic_cast<Buffer *>(stream.rdbuf());
  if (buffer && buffer->file() == from)
    *buffer = Buffer(to);
}

} // namespace

// Makes each standard C++ stream that writes to `from` write to `to`.
extern "C" void tandem_redirect_iostreams(FILE *from, FILE *to) {
  for (std::ostream *stream : {&std::cout, &std::cerr, &std::clog})
    redirect(*stream, from, to);
  for (std::wostream *stream : {&std::wcout, &std::wcerr, &std::wclog})
    redirect(*stream, from, to);
}
