// The user's macros: which a unit used, and which have been defined again. Only a #define over a
// macro of an earlier cell replaces it. After an #undef it is another macro, as in any program. A
// unit that only tested whether a macro is defined follows what later cells do to that name.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

namespace {
class MacroTracker : public PPCallbacks {
public:
  explicit MacroTracker(Bridge &owner) : bridge(owner) {}

  void MacroExpands(const Token &name, const MacroDefinition &macro, SourceRange /*range*/,
                    const MacroArgs * /*arguments*/) override {
    if (bridge.unit_of_macro.contains(macro.getMacroInfo()))
      bridge.macro_uses.push_back({bridge.sources().getExpansionLoc(name.getLocation()),
                                   name.getIdentifierInfo(), macro.getMacroInfo(), false});
  }

  void MacroUndefined(const Token &name, const MacroDefinition &macro,
                      const MacroDirective * /*directive*/) override {
    if (!bridge.replaying && bridge.unit_of_macro.contains(macro.getMacroInfo()))
      bridge.undefined.push_back(name.getIdentifierInfo());
  }

  void MacroDefined(const Token &name, const MacroDirective *directive) override {
    if (bridge.replaying || !is_user_code(bridge, name.getLocation()))
      return;
    auto *macro = const_cast<MacroInfo *>(directive->getMacroInfo());
    SourceLocation end = bridge.preprocessor().getLocForEndOfToken(macro->getDefinitionEndLoc());
    Unit &unit = new_unit(bridge, BRIDGE_MACRO, name.getLocation(), end);
    // The rest of the cell can replace what an earlier cell's conditional defines.
    unit.cell = bridge.reopened ? bridge.reopened->cell : unit.cell;
    unit.opening = "#define ";
    unit.summary_text = unit.opening + StringRef(unit.text).split('\n').first.str();
    unit.is_definition = TRUE;
    unit.macros.insert({name.getIdentifierInfo(), macro});
    add_name(unit.names, "#" + name.getIdentifierInfo()->getName().str());
    bridge.unit_of_macro[macro] = &unit;
    bridge.directives.push_back(&unit);

    const auto *previous = dyn_cast_or_null<DefMacroDirective>(directive->getPrevious());
    Unit *old = previous ? bridge.unit_of_macro.lookup(previous->getInfo()) : nullptr;
    if (!old || old->cell == bridge.cell)
      return;
    bridge.macro_successor[previous->getInfo()] = macro;
    unit.predecessor = old;
    unit.keeps_interface = macro->isIdenticalTo(*previous->getInfo(), bridge.preprocessor(), false);
  }

private:
  Bridge &bridge;
};

MacroInfo *newest(Bridge &bridge, MacroInfo *macro) {
  while (bridge.macro_successor.contains(macro))
    macro = bridge.macro_successor.lookup(macro);
  return macro;
}

// The macro that a name has now, if it is the user's.
MacroInfo *user_macro(Bridge &bridge, const IdentifierInfo *name) {
  MacroInfo *macro = bridge.preprocessor().getMacroInfo(name);
  return bridge.unit_of_macro.contains(macro) ? macro : nullptr;
}

bool was_skipped(Bridge &bridge, SourceLocation location) {
  auto range = bridge.skipped.upper_bound(location);
  return range != bridge.skipped.end() && range->second <= location;
}

// An identifier in a unit's text that has been defined as a macro since then must not be expanded
// in a replay.
void add_plain_words(Bridge &bridge, const Unit &unit, MacroState &state) {
  for (const Segment &segment : unit.segments)
    each_raw_token(bridge, segment.extent, [&](const Token &token) {
      IdentifierInfo *name = token.is(tok::raw_identifier)
                                 ? bridge.preprocessor().getIdentifierInfo(token.getRawIdentifier())
                                 : nullptr;
      if (name && user_macro(bridge, name) && !unit.macros.contains(name) &&
          !unit.tested.contains(name) && !was_skipped(bridge, token.getLocation()))
        state.emplace_back(name, nullptr);
      return true;
    });
}

// A macro that the unit expands keeps its meaning, unless it was undefined when first tested.
void add_use(Bridge &bridge, Unit &unit, const tandem::MacroUse &use) {
  const Unit *original = bridge.replaying;
  bool follows = original && original->tested.contains(use.name);
  bool is_pinned = original ? original->macros.contains(use.name) : false;
  if (follows || (use.is_test && !is_pinned && !unit.macros.contains(use.name))) {
    unit.tested.insert({use.name, use.macro});
  } else {
    unit.macros.insert({use.name, use.macro});
    if (use.macro && unit.tested.lookup(use.name))
      unit.tested.erase(use.name);
  }
  // Whether a function used the macro in its signature is not known. It counts as a use in the
  // body, since a changed signature is detected anyway.
  add_name(unit.kind == BRIDGE_FUNCTION ? unit.body_uses : unit.interface_uses,
           (use.is_test ? "#?" : "#") + use.name->getName().str());
}

void write_meaning(Bridge &bridge, IdentifierInfo *name, MacroInfo *macro, GHashTable *written,
                   std::string &out) {
  void *before = g_hash_table_lookup(written, name);
  if (before == macro)
    return;
  if (before)
    out += "#undef " + name->getName().str() + "\n";
  if (macro)
    out += std::unique_ptr<char, decltype(&g_free)>(
               bridge_portable_source(&bridge, bridge.unit_of_macro[macro], FALSE), g_free)
               .get() +
           std::string("\n");
  g_hash_table_insert(written, name, macro);
}
} // namespace

void tandem::track_macros(Bridge &bridge) {
  bridge.preprocessor().addPPCallbacks(std::make_unique<MacroTracker>(bridge));
}

void tandem::report_directives(Bridge &bridge) {
  for (Unit *unit : std::exchange(bridge.directives, {}))
    report_unit(bridge, *unit);
  for (IdentifierInfo *name : std::exchange(bridge.undefined, {}))
    bridge.listener.undefined(name->getNameStart(), bridge.listener.data);
  report_conditionals(bridge);
}

void tandem::note_macro_test(Bridge &bridge, SourceLocation location, IdentifierInfo *name) {
  MacroInfo *macro = bridge.preprocessor().getMacroInfo(name);
  if ((!macro || bridge.unit_of_macro.contains(macro)) && is_user_code(bridge, location))
    bridge.macro_uses.push_back({bridge.sources().getExpansionLoc(location), name, macro, true});
}

void tandem::add_macros(Bridge &bridge, Unit &unit) {
  SourceLocation begin = unit.begin;
  for (const Segment &segment : unit.segments)
    begin = std::min(begin, segment.extent.begin);
  auto is_inside = [&](const tandem::MacroUse &use) {
    return llvm::any_of(unit.segments, [&](const Segment &segment) {
      return segment.extent.begin <= use.location && use.location < segment.extent.end;
    });
  };
  for (const tandem::MacroUse &use : llvm::reverse(bridge.macro_uses)) {
    if (use.location < begin && bridge.sources().isWrittenInSameFile(use.location, begin))
      break;
    if (is_inside(use))
      add_use(bridge, unit, use);
  }
}

void tandem::pin_macro(Unit &unit, IdentifierInfo *name) {
  if (!unit.tested.contains(name))
    return;
  unit.macros[name] = unit.tested.lookup(name);
  unit.tested.erase(name);
}

void tandem::pin_changed_macros(Bridge &bridge) {
  for (const auto &unit : llvm::drop_begin(bridge.units, bridge.first_unit))
    for (auto [name, macro] : MacroMeanings(unit->tested))
      if (unit->cell == bridge.cell && !macro != !user_macro(bridge, name))
        pin_macro(*unit, name);
}

MacroState tandem::macros_for(Bridge &bridge, const Unit &unit) {
  MacroState state;
  for (auto [name, macro] : unit.macros)
    state.emplace_back(name, newest(bridge, macro));
  for (IdentifierInfo *name : llvm::make_first_range(unit.tested))
    state.emplace_back(name, user_macro(bridge, name));
  if (unit.kind != BRIDGE_MACRO && unit.kind != BRIDGE_CONDITIONAL)
    add_plain_words(bridge, unit, state);
  return state;
}

MacroState tandem::install_macros(Bridge &bridge, const MacroState &state) {
  Preprocessor &preprocessor = bridge.preprocessor();
  SourceLocation here = bridge.sources().getLocForStartOfFile(bridge.cell_file);
  MacroState changed;
  for (auto [name, macro] : state) {
    MacroInfo *now = preprocessor.getMacroInfo(name);
    if (now == macro)
      continue;
    changed.emplace_back(name, now);
    if (macro)
      preprocessor.appendDefMacroDirective(name, macro, here);
    else
      preprocessor.appendMacroDirective(name, preprocessor.AllocateUndefMacroDirective(here));
  }
  return changed;
}

gboolean bridge_tests_changed(Bridge *bridge, BridgeUnit *unit) {
  return llvm::any_of(static_cast<Unit *>(unit)->tested, [&](const auto &test) {
    return !test.second != !user_macro(*bridge, test.first);
  });
}

void bridge_remove_macro(Bridge *bridge, BridgeUnit *macro) {
  auto [name, meaning] = static_cast<Unit *>(macro)->macros.front();
  bridge->macro_successor[meaning] = nullptr;
  if (bridge->preprocessor().getMacroInfo(name) == meaning)
    install_macros(*bridge, {{name, nullptr}});
}

char *bridge_macro_directives(Bridge *bridge, BridgeUnit *unit, GHashTable *written) {
  MacroState state;
  if (unit) {
    state = macros_for(*bridge, *static_cast<Unit *>(unit));
  } else {
    for (const auto &each : bridge->units)
      if (each->kind == BRIDGE_MACRO) {
        IdentifierInfo *name = each->macros.front().first;
        state.emplace_back(name, user_macro(*bridge, name));
      }
  }
  std::string out;
  for (auto [name, macro] : state)
    write_meaning(*bridge, name, macro, written, out);
  return g_strdup(out.c_str());
}
