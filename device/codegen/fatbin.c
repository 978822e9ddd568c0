// The layout of a fatbin with one PTX entry.
#include "device/codegen/fatbin.h"

#define FATBIN_MAGIC 0xBA55ED50u

enum {
  KIND_PTX = 1,
  FLAG_64_BIT = 0x1,
  FLAG_LINUX = 0x10,
  FLAG_ONE_ARCHITECTURE = 0x100000,
  FLAG_ONE_FAMILY = 0x200000,
};

typedef struct {
  guint32 magic;
  guint16 version;
  guint16 header_size;
  guint64 entries_size;
} Header;

typedef struct {
  guint16 kind;
  guint16 version;
  guint32 header_size;
  guint64 code_size;
  guint32 compressed_size;
  guint32 options_offset;
  guint16 ptx_minor, ptx_major;
  guint32 arch;
  guint32 name_offset, name_size;
  guint64 flags;
  guint64 unused[2];
  guint64 options; // The offset and size of options for ptxas. Tandem passes none.
} Entry;

G_STATIC_ASSERT(sizeof(Header) == 16 && sizeof(Entry) == 72 && G_BYTE_ORDER == G_LITTLE_ENDIAN);

GBytes *fatbin_from_ptx(GBytes *ptx, const Arch *arch, int version) {
  gsize length = 0;
  const char *text = g_bytes_get_data(ptx, &length);
  gsize padded = (length + 8) & ~(gsize)7; // The text must end with at least one NUL.
  Header header = {.magic = FATBIN_MAGIC,
                   .version = 1,
                   .header_size = sizeof(Header),
                   .entries_size = sizeof(Entry) + padded};
  Entry entry = {.kind = KIND_PTX,
                 .version = 0x0101,
                 .header_size = sizeof(Entry),
                 .code_size = padded,
                 .options_offset = offsetof(Entry, options),
                 .ptx_minor = version % 10,
                 .ptx_major = version / 10,
                 .arch = arch->number,
                 .flags = FLAG_64_BIT | FLAG_LINUX};
  if (arch_suffix(arch))
    entry.flags |= arch_suffix(arch) == 'a' ? FLAG_ONE_ARCHITECTURE : FLAG_ONE_FAMILY;
  gsize size = sizeof header + sizeof entry + padded;
  char *bytes = g_malloc0(size);
  memcpy(bytes, &header, sizeof header);
  memcpy(bytes + sizeof header, &entry, sizeof entry);
  memcpy(bytes + sizeof header + sizeof entry, text, length);
  return g_bytes_new_take(bytes, size);
}
