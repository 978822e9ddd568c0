// #if groups. One inside a declaration only adds the macros that it tests to that declaration's
// unit. One around declarations is a unit of its own, which is read again if its branch changes.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

namespace {
struct Directive {
  Extent extent;
  StringRef keyword, operand;
};

std::vector<Directive> directives_in(Bridge &bridge, Extent extent) {
  std::vector<Directive> directives;
  bool is_inside = false;
  each_raw_token(bridge, extent, [&](const Token &token) {
    if (token.isAtStartOfLine() && (is_inside = token.is(tok::hash)))
      directives.push_back({{token.getLocation(), token.getEndLoc()}, "", ""});
    if (!is_inside)
      return true;
    Directive &directive = directives.back();
    directive.extent.end = token.getEndLoc();
    StringRef &word = directive.keyword.empty() ? directive.keyword : directive.operand;
    if (token.is(tok::raw_identifier) && word.empty())
      word = token.getRawIdentifier();
    return true;
  });
  return directives;
}

class ConditionalTracker : public PPCallbacks {
public:
  explicit ConditionalTracker(Bridge &owner) : bridge(owner) {}

  void Defined(const Token &name, const MacroDefinition & /*macro*/,
               SourceRange /*range*/) override {
    test(name);
  }
  void Ifdef(SourceLocation /*at*/, const Token &name, const MacroDefinition & /*macro*/) override {
    test(name);
  }
  void Ifndef(SourceLocation /*at*/, const Token &name,
              const MacroDefinition & /*macro*/) override {
    test(name);
  }
  void Elifdef(SourceLocation /*at*/, const Token &name,
               const MacroDefinition & /*macro*/) override {
    test(name);
  }
  void Elifndef(SourceLocation /*at*/, const Token &name,
                const MacroDefinition & /*macro*/) override {
    test(name);
  }
  void If(SourceLocation at, SourceRange /*condition*/, ConditionValueKind /*value*/) override {
    test_condition(at);
  }
  void Elif(SourceLocation at, SourceRange /*condition*/, ConditionValueKind value,
            SourceLocation /*start*/) override {
    if (value != CVK_NotEvaluated)
      test_condition(at);
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation /*end*/) override {
    if (is_user_code(bridge, range.getBegin()))
      bridge.skipped[range.getEnd()] = range.getBegin();
  }

  void Endif(SourceLocation end, SourceLocation start) override {
    if (bridge.replaying || !is_user_code(bridge, start))
      return;
    auto [file, offset] = bridge.sources().getDecomposedLoc(start);
    size_t hash = bridge.sources().getBufferData(file).rfind('#', offset);
    if (hash != StringRef::npos)
      bridge.conditionals.push_back({bridge.sources().getComposedLoc(file, hash),
                                     bridge.preprocessor().getLocForEndOfToken(end)});
  }

  // A header that is included again has its conditionals evaluated again.
  void LexedFileChanged(FileID file, LexedFileChangeReason reason, SrcMgr::CharacteristicKind kind,
                        FileID /*previous*/, SourceLocation /*at*/) override {
    SourceManager &sources = bridge.sources();
    const FileEntry *entry = sources.getFileEntryForID(file);
    if (reason != LexedFileChangeReason::EnterFile || SrcMgr::isSystem(kind) ||
        !bridge.headers.count(entry))
      return;
    StringRef name = sources.getFileEntryRefForID(file)->getName();
    for (const auto &unit : bridge.units)
      if (unit->kind == BRIDGE_CONDITIONAL && unit->from_header &&
          name == sources.getPresumedLoc(unit->begin).getFilename())
        unit->is_hidden = true;
  }

private:
  void test(const Token &name) {
    note_macro_test(bridge, name.getLocation(), name.getIdentifierInfo());
  }

  // A name that is no macro counts as 0 in a condition, and no callback reports it.
  void test_condition(SourceLocation keyword) {
    if (!is_user_code(bridge, keyword))
      return;
    SourceLocation end = bridge.sources().getLocForEndOfFile(bridge.sources().getFileID(keyword));
    llvm::SetVector<IdentifierInfo *> names;
    each_raw_token(bridge, {keyword, end}, [&](const Token &token) {
      if (token.getLocation() == keyword)
        return true;
      if (token.is(tok::raw_identifier) && !token.isAtStartOfLine())
        names.insert(bridge.preprocessor().getIdentifierInfo(token.getRawIdentifier()));
      return !token.isAtStartOfLine();
    });
    for (size_t i = 0; i < names.size(); i++) {
      const MacroInfo *macro = bridge.preprocessor().getMacroInfo(names[i]);
      if (!macro)
        note_macro_test(bridge, keyword, names[i]);
      for (const Token &token : macro ? macro->tokens() : ArrayRef<Token>())
        if (token.is(tok::identifier) && macro->getParameterNum(token.getIdentifierInfo()) < 0)
          names.insert(token.getIdentifierInfo());
    }
  }

  Bridge &bridge;
};

void report_conditional(Bridge &bridge, Extent extent) {
  Unit &unit = new_unit(bridge, BRIDGE_CONDITIONAL, extent.begin, extent.end);
  for (const auto &[range, opening, closing] : bridge.blocks)
    if (range.getBegin() < extent.begin && extent.begin < range.getEnd() &&
        opening.size() > unit.opening.size())
      std::tie(unit.opening, unit.closing) = std::tie(opening, closing);
  add_macros(bridge, unit);
  // An include guard, or a default for a macro, does not follow the macro that it sets itself.
  for (const Directive &directive : directives_in(bridge, extent))
    if (directive.keyword == "define" || directive.keyword == "undef")
      pin_macro(unit, bridge.preprocessor().getIdentifierInfo(directive.operand));
  report_unit(bridge, unit);
}

// The number of the branch that a group takes with these macros, or 0 for none.
unsigned branch_taken(Bridge &bridge, Unit &unit, const MacroState &macros) {
  std::string text;
  unsigned depth = 0, branch = 0;
  for (const Directive &directive : directives_in(bridge, {unit.begin, unit.end})) {
    depth += directive.keyword.starts_with("if");
    if (depth == 1 && (directive.keyword.starts_with("if") || directive.keyword.starts_with("el")))
      text += (text_between(bridge, directive.extent.begin, directive.extent.end) + "\n" +
               Twine(++branch) + "\n")
                  .str();
    depth -= directive.keyword == "endif";
  }
  llvm::SaveAndRestore<Unit *> replaying(bridge.replaying, &unit);
  Insertion insertion(bridge, macros, text + "#endif\n", ".");
  const Token &marker = bridge.parser->Tok;
  return marker.is(tok::numeric_constant) ? std::stoul(bridge.preprocessor().getSpelling(marker))
                                          : 0;
}

bool came_from(Bridge &bridge, SourceLocation location, const Unit &conditional) {
  SourceManager &sources = bridge.sources();
  while (location.isValid() && !(conditional.begin < location && location < conditional.end)) {
    FileID file = sources.getFileID(location);
    location =
        bridge.reopened_at.contains(file) ? bridge.reopened_at[file] : sources.getIncludeLoc(file);
  }
  return location.isValid();
}
} // namespace

void tandem::track_conditionals(Bridge &bridge) {
  bridge.preprocessor().addPPCallbacks(std::make_unique<ConditionalTracker>(bridge));
}

Extent tandem::claim_conditionals(Bridge &bridge, Extent extent) {
  auto is_inside = [&](SourceLocation location) {
    return extent.begin <= location && location <= extent.end;
  };
  llvm::erase_if(bridge.conditionals, [&](Extent group) {
    if (!is_inside(group.begin) && !is_inside(group.end))
      return false;
    extent = {std::min(extent.begin, group.begin), std::max(extent.end, group.end)};
    return true;
  });
  return extent;
}

void tandem::report_conditionals(Bridge &bridge) {
  // Looking ahead may have passed groups that are inside the next declaration.
  SourceManager &sources = bridge.sources();
  SourceLocation next = sources.getExpansionLoc(bridge.parser->Tok.getLocation());
  bool is_at_end = bridge.parser->Tok.is(tok::eof);
  for (Extent group : std::exchange(bridge.conditionals, {}))
    if (!is_at_end && next < group.end && sources.isWrittenInSameFile(next, group.end))
      bridge.conditionals.push_back(group);
    else
      report_conditional(bridge, group);
  if (is_at_end && !bridge.reopened)
    bridge.blocks.clear();
}

gboolean bridge_branch_changed(Bridge *bridge, BridgeUnit *conditional) {
  Unit &unit = *static_cast<Unit *>(conditional);
  MacroState before(unit.macros.begin(), unit.macros.end());
  llvm::append_range(before, unit.tested);
  return !unit.is_hidden && branch_taken(*bridge, unit, before) !=
                                branch_taken(*bridge, unit, macros_for(*bridge, unit));
}

void bridge_branch_units(Bridge *bridge, BridgeUnit *conditional, GPtrArray *members) {
  for (const auto &unit : bridge->units)
    if (came_from(*bridge, unit->origin, *static_cast<Unit *>(conditional)))
      g_ptr_array_add(members, static_cast<BridgeUnit *>(unit.get()));
}

void bridge_begin_conditional(Bridge *bridge, BridgeUnit *conditional) {
  Unit &unit = *static_cast<Unit *>(conditional);
  SourceManager &sources = bridge->sources();
  MacroState macros = macros_for(*bridge, unit);
  // The new branch may include the same headers as the old one.
  for (const auto &member : bridge->units) {
    if (!came_from(*bridge, member->origin, unit))
      continue;
    if (!sources.isWrittenInSameFile(member->origin, unit.origin))
      forget_header(*bridge, sources.getFileEntryForID(sources.getFileID(member->origin)));
  }
  std::string directory = llvm::sys::path::parent_path(sources.getFilename(unit.origin)).str();
  bridge->reopened = &unit;
  bridge->reopened_text = std::make_unique<Insertion>(
      *bridge, macros, placed_text(*bridge, unit, unit.text), directory.empty() ? "." : directory);
  bridge->reopened_at[bridge->reopened_text->file] = unit.origin.getLocWithOffset(1);
  bridge->position = bridge->parser->Tok.getLocation();
  report_directives(*bridge);
}

void bridge_end_conditional(Bridge *bridge) {
  bridge->reopened_text.reset();
  bridge->reopened = nullptr;
  bridge->position = bridge->parser->Tok.getLocation();
}
