// Tells GDB and perf about generated code. Both tools look at a whole process, so this state is
// global, and each tool is kept informed while at least one interpreter asks for that. Thread-safe.
#pragma once
#include <glib.h>

// library is the path of debugger.so, which defines the two symbols of GDB's JIT interface.
gboolean announce_to_gdb_begin(const char *library, GError **error);
void announce_to_gdb_end(void);
gboolean announce_to_gdb_is_on(void);

typedef struct Announcement Announcement;
// Registers an object file whose text section is at this address. Returns NULL if no interpreter
// has asked for GDB support.
Announcement *announce_to_gdb(GBytes *object, guint64 text);
void announcement_withdraw(Announcement *announcement);

// The map is /tmp/perf-PID.map. It is never deleted, since perf reads it after the process has
// ended.
gboolean announce_to_perf_begin(GError **error);
void announce_to_perf_end(void);
// Adds the object's functions to the map, and returns whether a map is being written. kernel is the
// linker name to show for the entry points of a CPU-device kernel.
gboolean announce_to_perf(GBytes *object, guint64 text, const char *kernel);
