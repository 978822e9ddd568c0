// Reads an object file's line table, to say where host code faulted.
#include "offload/compiler/bridge/state.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>

void bridge_locate(GBytes *object, guint64 offset, GPtrArray *places) {
  using namespace llvm;
  StringRef bytes(static_cast<const char *>(g_bytes_get_data(object, nullptr)),
                  g_bytes_get_size(object));
  auto file = object::ObjectFile::createObjectFile(MemoryBufferRef(bytes, ""));
  if (!file) {
    consumeError(file.takeError());
    return;
  }
  object::SectionedAddress address = {offset};
  for (const object::SectionRef &section : (*file)->sections())
    if (expectedToOptional(section.getName()) == ".text")
      address.SectionIndex = section.getIndex();
  DIInliningInfo frames = DWARFContext::create(**file)->getInliningInfoForAddress(
      address, DILineInfoSpecifier(DILineInfoSpecifier::FileLineInfoKind::RelativeFilePath));
  for (unsigned i = 0; i < frames.getNumberOfFrames(); i++) {
    const DILineInfo &frame = frames.getFrame(i);
    std::string name = sys::path::remove_leading_dotslash(frame.FileName).str();
    if (frame.Line)
      g_ptr_array_add(places, g_strdup_printf("%s:%u", name.c_str(), frame.Line));
  }
}
