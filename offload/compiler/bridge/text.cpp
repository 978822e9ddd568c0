// A unit's text: as the parser is given it again, and as another compiler would accept it.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

namespace {
void append_edited(Bridge &bridge, Extent extent, const Edits &edits, std::string &text) {
  if (!(extent.begin < extent.end))
    return;
  for (auto edit = edits.lower_bound(extent.begin); edit != edits.end() && edit->first < extent.end;
       edit = edits.lower_bound(extent.begin)) {
    text += text_between(bridge, extent.begin, edit->first).str() + edit->second.suffix;
    extent.begin = edit->second.extent.end;
  }
  if (extent.begin < extent.end)
    text += text_between(bridge, extent.begin, extent.end);
}

// Other compilers do not let a global take a library's name, so there it ends in an underscore.
std::string portable_name(Bridge &bridge, const IdentifierInfo *name) {
  std::string text = name->getName().str() + "_";
  for (;; text += "_") {
    IdentifierInfo *other = bridge.preprocessor().getIdentifierInfo(text);
    if (!other->hadMacroDefinition() &&
        bridge.ast().getTranslationUnitDecl()->lookup(other).empty())
      return text;
  }
}

// A capture that Tandem spelled out, as in `[time = time]`, is initialised from the global.
void rename_captured(Bridge &bridge, std::string &list) {
  for (size_t at = list.find(" = "); at != std::string::npos; at = list.find(" = ", at + 1)) {
    size_t begin = at + strlen(" = "), size = list.find_first_of(",]", begin) - begin;
    IdentifierInfo *name = bridge.preprocessor().getIdentifierInfo(list.substr(begin, size));
    if (llvm::is_contained(llvm::make_second_range(bridge.global_mentions), name) &&
        is_library_name(bridge, name))
      list.replace(begin, size, portable_name(bridge, name));
  }
}

Edits portable_edits(Bridge &bridge, const Unit &unit) {
  Edits edits = unit.portable_edits;
  for (Segment &capture_list : llvm::make_second_range(edits))
    rename_captured(bridge, capture_list.suffix);
  edits.insert(unit.edits.begin(), unit.edits.end());
  for (const Segment &segment : unit.segments)
    for (auto [begin, name] :
         llvm::make_range(bridge.global_mentions.lower_bound(segment.extent.begin),
                          bridge.global_mentions.lower_bound(
                              std::max(segment.extent.begin, segment.extent.end))))
      if (is_library_name(bridge, name))
        edits.insert({begin,
                      {{begin, begin.getLocWithOffset(static_cast<int>(name->getLength()))},
                       portable_name(bridge, name)}});
  return edits;
}

// A namespace has no unit of its own, so one that a declaration names may not have been opened yet.
std::string named_namespace(Bridge &bridge, const Unit &unit) {
  const NamedDecl *entity = unit.entities.empty() ? nullptr : unit.entities.front();
  const DeclContext *space = nullptr;
  if (const auto *directive = dyn_cast_or_null<UsingDirectiveDecl>(entity))
    space = directive->getNominatedNamespace();
  else if (const auto *alias = dyn_cast_or_null<NamespaceAliasDecl>(entity))
    space = alias->getNamespace();
  if (!space || !is_user_code(bridge, cast<NamespaceDecl>(space)->getFirstDecl()->getLocation()))
    return "";
  std::string text;
  for (; !space->isTranslationUnit(); space = space->getParent())
    if (auto [open, close] = block_text(cast<Decl>(space)); space->isNamespace())
      text.insert(0, open).append(close);
  return text + "\n";
}
} // namespace

std::string tandem::text_of(Bridge &bridge, const Unit &unit, const Edits &edits,
                            bool only_declares) {
  std::string text;
  if (only_declares) {
    append_edited(bridge, {unit.begin, unit.head_end}, edits, text);
    return text + unit.head_suffix;
  }
  for (const Segment &segment : unit.segments) {
    append_edited(bridge, segment.extent, edits, text);
    text += segment.suffix;
  }
  return text;
}

void tandem::update_text(Bridge &bridge, Unit &unit) {
  unit.text = text_of(bridge, unit, unit.edits, false);
  unit.source_text = unit.opening + unit.text + unit.closing;
  unit.source = unit.source_text.c_str();
}

void tandem::note_captures(Bridge &bridge, Unit &unit) {
  for (const auto &[list, spelling] : bridge.captures)
    if (unit.begin <= list.getBegin() && list.getEnd() < unit.end)
      unit.portable_edits[list.getBegin()] = {{list.getBegin(), list.getEnd().getLocWithOffset(1)},
                                              spelling};
}

void tandem::each_raw_token(Bridge &bridge, Extent extent,
                            llvm::function_ref<bool(const Token &)> visit) {
  if (!(extent.begin < extent.end))
    return;
  SourceManager &sources = bridge.sources();
  auto [file, offset] = sources.getDecomposedLoc(extent.begin);
  StringRef text = sources.getBufferData(file);
  Lexer lexer(sources.getLocForStartOfFile(file), bridge.ast().getLangOpts(), text.begin(),
              text.begin() + offset, text.end());
  Token token;
  do
    lexer.LexFromRawLexer(token);
  while (token.isNot(tok::eof) && token.getLocation() < extent.end && visit(token));
}

char *bridge_portable_source(Bridge *bridge, BridgeUnit *unit, gboolean only_declares) {
  const Unit &whole = *static_cast<Unit *>(unit);
  std::string text = text_of(*bridge, whole, portable_edits(*bridge, whole), only_declares);
  return g_strdup((named_namespace(*bridge, whole) + whole.opening + text + whole.closing).c_str());
}

char *bridge_renaming_directives(Bridge *bridge) {
  std::string text;
  llvm::SmallPtrSet<IdentifierInfo *, 8> seen;
  for (auto [location, name] : bridge->global_mentions)
    if (const Unit *unit = unit_at(*bridge, location);
        unit && !unit->is_hidden && seen.insert(name).second && is_library_name(*bridge, name))
      text += "#define " + portable_name(*bridge, name) + " " + name->getName().str() + "\n";
  return g_strdup(text.empty() ? "" : ("#ifdef __TANDEM__\n" + text + "#endif\n").c_str());
}
