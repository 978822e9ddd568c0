// Tells GDB and perf about generated code. Both look at a whole process, so this state is the
// process's, and each tool is served while any interpreter asks for it. Thread-safe.
#pragma once
#include <glib.h>

// library is the path of the one that holds GDB's two names.
gboolean announce_to_gdb_begin(const char *library, GError **error);
void announce_to_gdb_end(void);
gboolean announce_to_gdb_is_on(void);

typedef struct Announcement Announcement;
// Registers an object file whose text section is at this address. NULL if nobody asked for it.
Announcement *announce_to_gdb(GBytes *object, guint64 text);
void announcement_withdraw(Announcement *announcement);

// The map is /tmp/perf-PID.map. It stays, since perf reads it after the process has ended.
gboolean announce_to_perf_begin(GError **error);
void announce_to_perf_end(void);
// Lists the object's functions, and says whether it did. A CPU-device engine's entry points are
// named after kernel, a linker name.
gboolean announce_to_perf(GBytes *object, guint64 text, const char *kernel);
