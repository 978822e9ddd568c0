// The files that the user's code includes. A header of the user's that has changed on disk is
// forgotten, with those that include it, so that including it again reads it again.
#include "offload/compiler/bridge/state.h"

#include <clang/Lex/HeaderSearch.h>

using namespace tandem;

namespace {
std::string stamp_of(FileEntryRef file) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(file.getName(), status))
    return "";
  return std::to_string(status.getSize()) + ":" +
         std::to_string(status.getLastModificationTime().time_since_epoch().count());
}

class IncludeTracker : public PPCallbacks {
public:
  explicit IncludeTracker(Bridge &owner) : bridge(owner) {}

  void InclusionDirective(SourceLocation hash, const Token & /*keyword*/, StringRef name,
                          bool /*is_angled*/, CharSourceRange /*range*/, OptionalFileEntryRef file,
                          StringRef /*search_path*/, StringRef /*relative_path*/,
                          const Module * /*module*/, bool /*is_import*/,
                          SrcMgr::CharacteristicKind kind) override {
    if (!file || bridge.replaying || !is_user_code(bridge, hash))
      return;
    if (SrcMgr::isSystem(kind)) {
      Unit &unit = new_unit(bridge, BRIDGE_INCLUDE, hash, hash);
      unit.segments = {{{}, "#include <" + name.str() + ">"}};
      update_text(bridge, unit);
      add_name(unit.names, unit.text);
      bridge.directives.push_back(&unit);
      return;
    }
    Header &header = bridge.headers[&file->getFileEntry()];
    if (!header.file)
      header = {file, stamp_of(*file), {}};
    header.includers.insert(bridge.sources().getFileEntryForID(bridge.sources().getFileID(hash)));
  }

private:
  Bridge &bridge;
};
} // namespace

void tandem::forget_header(Bridge &bridge, const FileEntry *entry) {
  auto node = bridge.headers.extract(entry);
  if (!node)
    return;
  Preprocessor &preprocessor = bridge.preprocessor();
  HeaderFileInfo &info = preprocessor.getHeaderSearchInfo().getFileInfo(*node.mapped().file);
  if (const IdentifierInfo *guard = info.getControllingMacro(preprocessor.getExternalSource()))
    install_macros(bridge, {{const_cast<IdentifierInfo *>(guard), nullptr}});

  // The old entry lives on for the locations that point into it; its names now lead to a new one.
  FileManager &files = bridge.sources().getFileManager();
  files.UniqueRealFiles.erase(entry->getUniqueID());
  std::vector<FileEntryRef::MapEntry *> names;
  for (auto &name : files.SeenFileEntries)
    if (name.second && &FileEntryRef(name).getFileEntry() == entry)
      names.push_back(&name);
  for (auto *name : names)
    files.SeenFileEntries.remove(name);
  for (const FileEntry *includer : node.mapped().includers)
    forget_header(bridge, includer);
}

void tandem::track_headers(Bridge &bridge) {
  bridge.preprocessor().addPPCallbacks(std::make_unique<IncludeTracker>(bridge));
}

void tandem::forget_changed_headers(Bridge &bridge) {
  std::vector<const FileEntry *> changed;
  for (const auto &[entry, header] : bridge.headers)
    if (stamp_of(*header.file) != header.stamp)
      changed.push_back(entry);
  for (const FileEntry *entry : changed)
    forget_header(bridge, entry);
}
