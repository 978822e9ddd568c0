// Cuts what the parser declared into units, each with text that can be parsed again by itself.
#include "offload/compiler/bridge/state.h"

namespace tandem {
Unit::Unit() : BridgeUnit() {
  for (GPtrArray **list : {&names, &interface_uses, &body_uses, &owners, &adl_types})
    *list = g_ptr_array_new();
}

Unit::~Unit() {
  for (GPtrArray *list : {names, interface_uses, body_uses, owners, adl_types})
    g_ptr_array_unref(list);
}

void add_name(GPtrArray *names, StringRef name) {
  const char *interned = g_intern_string(name.str().c_str());
  if (!g_ptr_array_find(names, interned, nullptr))
    g_ptr_array_add(names, const_cast<char *>(interned));
}

bool is_user_code(Bridge &bridge, SourceLocation location) {
  SourceManager &sources = bridge.sources();
  location = sources.getExpansionLoc(location);
  return location.isValid() && sources.isLocalSourceLocation(location) &&
         !sources.isInSystemHeader(location) &&
         sources.getFileEntryRefForID(sources.getFileID(location));
}

Unit &new_unit(Bridge &bridge, BridgeKind kind, SourceLocation begin, SourceLocation end) {
  Unit &unit = *bridge.units.emplace_back(std::make_unique<Unit>());
  PresumedLoc place = bridge.sources().getPresumedLoc(begin);
  unit.kind = kind;
  unit.begin = begin;
  unit.end = end;
  unit.origin = begin;
  unit.segments = {{{begin, end}, ""}};
  update_text(bridge, unit);
  unit.place_text = std::string(place.getFilename()) + ":" + std::to_string(place.getLine());
  if (const Unit *original = bridge.replaying) {
    unit.id_text = original->id_text + (bridge.only_declares ? BRIDGE_DECLARATION_SUFFIX : "");
    unit.origin = original->origin;
    unit.cell = original->cell;
    unit.from_header = original->from_header;
  } else {
    unit.id_text = std::to_string(bridge.cell) + ":" + unit.place_text + ":";
    unit.id_text += std::to_string(bridge.counts[unit.id_text]++);
    unit.cell = bridge.cell;
    FileID file = bridge.sources().getFileID(begin);
    unit.from_header = bridge.reopened_at.contains(file) && bridge.reopened
                           ? bridge.reopened->from_header
                           : file != bridge.cell_file;
  }
  if (kind != BRIDGE_CONDITIONAL)
    bridge.unit_at.emplace(end, &unit);
  return unit;
}

void report_unit(Bridge &bridge, Unit &unit) {
  note_captures(bridge, unit);
  update_text(bridge, unit);
  unit.id = unit.id_text.c_str();
  unit.place = unit.place_text.c_str();
  unit.summary = unit.summary_text.c_str();
  bridge.listener.declared(&unit, bridge.listener.data);
}

Unit *unit_at(Bridge &bridge, SourceLocation location) {
  location = bridge.sources().getExpansionLoc(location);
  auto found = bridge.unit_at.upper_bound(location);
  // A directive inside a declaration ends before it does.
  while (found != bridge.unit_at.end() && found->second->begin > location &&
         found->second->entities.empty())
    ++found;
  return found != bridge.unit_at.end() && found->second->begin <= location ? found->second
                                                                           : nullptr;
}

Unit *unit_holding(Bridge &bridge, const Decl *declaration) {
  while (declaration && !isa<TranslationUnitDecl>(declaration)) {
    if (const auto *function = dyn_cast<FunctionDecl>(declaration)) {
      const FunctionDecl *pattern = function->getTemplateInstantiationPattern();
      const FunctionDecl *definition = (pattern ? pattern : function)->getDefinition();
      declaration = definition ? definition : declaration;
    }
    if (Unit *unit = bridge.unit_of.lookup(declaration))
      return unit;
    const auto *record = dyn_cast<CXXRecordDecl>(declaration);
    if (record && record->isLambda() && record->getLambdaContextDecl())
      declaration = record->getLambdaContextDecl();
    else
      declaration = cast<Decl>(declaration->getLexicalDeclContext());
  }
  return nullptr;
}

namespace {
bool is_written(Bridge &bridge, const Decl *declaration) {
  if (declaration->isFromASTFile() || isa<EmptyDecl, BindingDecl>(declaration) ||
      !is_user_code(bridge, declaration->getLocation()))
    return false;
  if (const auto *record = dyn_cast<CXXRecordDecl>(declaration))
    return !record->isLambda() && !isTemplateInstantiation(record->getTemplateSpecializationKind());
  if (const auto *variable = dyn_cast<VarTemplateSpecializationDecl>(declaration))
    return variable->isExplicitSpecialization();
  return !declaration->isImplicit();
}

void add_entities(Unit &unit, Decl *declaration) {
  auto *named = dyn_cast<NamedDecl>(declaration);
  if (!named)
    return;
  unit.entities.push_back(named);
  if (auto *enumeration = dyn_cast<EnumDecl>(named); enumeration && !enumeration->isScoped())
    llvm::append_range(unit.entities, enumeration->enumerators());
  if (auto *decomposition = dyn_cast<DecompositionDecl>(named))
    llvm::append_range(unit.entities, decomposition->bindings());
  if (auto *import = dyn_cast<BaseUsingDecl>(named))
    llvm::append_range(unit.entities, import->shadows());
}

// A struct keeps its packing when it is parsed away from the #pragma that set it.
void keep_packing(Unit &unit, Decl *declaration) {
  if (auto *pattern = dyn_cast<ClassTemplateDecl>(declaration))
    declaration = pattern->getTemplatedDecl();
  if (const auto *packing = declaration->getAttr<MaxFieldAlignmentAttr>()) {
    unit.opening += "\n#pragma pack(push, " + std::to_string(packing->getAlignment() / 8) + ")\n";
    unit.closing = "\n#pragma pack(pop)\n" + unit.closing;
  }
}

struct Piece {
  std::vector<Decl *> declarations;
  Extent extent;
  std::vector<Segment> specifiers; // For the `b` of `int a, b`: the `int`.
};

void record_piece(Bridge &bridge, const Piece &piece, const std::string &opening,
                  const std::string &closing) {
  Extent extent = claim_conditionals(bridge, piece.extent);
  Unit &unit = new_unit(bridge, BRIDGE_CONSTANT, extent.begin, extent.end);
  unit.opening = opening;
  unit.closing = closing;
  unit.segments.insert(unit.segments.begin(), piece.specifiers.begin(), piece.specifiers.end());
  const FunctionDecl *last = piece.declarations.back()->getAsFunction();
  if (!last || !last->doesThisDeclarationHaveABody() || last->isDefaulted())
    unit.segments.back().suffix = ";";
  for (Decl *declaration : piece.declarations) {
    BridgeKind before = unit.kind;
    add_entities(unit, declaration);
    describe(bridge, unit, declaration);
    keep_packing(unit, declaration);
    unit.follows_instance |= follows_instance(bridge, declaration);
    if (declaration != piece.declarations.front() && unit.kind != before)
      unit.kind = BRIDGE_TEMPLATE; // The kind that takes nothing for granted.
  }
  add_macros(bridge, unit);
  for (NamedDecl *entity : unit.entities) {
    bridge.unit_of[entity] = &unit;
    if (auto *pattern = dyn_cast<TemplateDecl>(entity); pattern && pattern->getTemplatedDecl())
      bridge.unit_of[pattern->getTemplatedDecl()] = &unit;
    if (std::string name = name_of(entity); !name.empty())
      add_name(unit.names, name);
    report_conflict(bridge, entity);
    assign_linker_name(bridge, unit, entity);
  }
  report_unit(bridge, unit);
}

// What declares a variable's type, if the variable can have a piece of its own after this one.
std::vector<Segment> specifiers_after(Bridge &bridge, const Piece &last, VarDecl *variable) {
  if (declarator_begin(bridge, variable) < last.extent.end)
    return {};
  if (!last.specifiers.empty())
    return last.specifiers;
  Decl *first = last.declarations.front();
  if (auto *before = dyn_cast<VarDecl>(first))
    return {{{last.extent.begin, declarator_begin(bridge, before)}, " "}};
  auto *tag = dyn_cast<TagDecl>(first);
  if (!tag || !tag->getIdentifier() || !tag->isThisDeclarationADefinition() ||
      tag->getQualifier() || last.declarations.size() > 1 || !tag->getBeginLoc().isFileID())
    return {};
  return {{{extent_of(bridge, variable).begin, last.extent.begin},
           (tag->getKindName() + " " + tag->getName()).str()},
          {{last.extent.end, declarator_begin(bridge, variable)}, " "}};
}

// Declarations that share text are one piece, except the variables of one list and the named type
// that it defines, which are split so that each can be defined again without the others.
void add_to_pieces(Bridge &bridge, std::vector<Piece> &pieces, Decl *declaration) {
  Extent extent = extent_of(bridge, declaration);
  Piece *last = pieces.empty() ? nullptr : &pieces.back();
  if (!last || extent.begin >= last->extent.end ||
      !bridge.sources().isWrittenInSameFile(extent.begin, last->extent.begin)) {
    pieces.push_back({{declaration}, extent, {}});
    return;
  }
  if (auto *variable = dyn_cast<VarDecl>(declaration))
    if (auto specifiers = specifiers_after(bridge, *last, variable); !specifiers.empty()) {
      pieces.push_back(
          {{declaration}, {declarator_begin(bridge, variable), extent.end}, specifiers});
      return;
    }
  last->declarations.push_back(declaration);
  last->extent = {std::min(last->extent.begin, extent.begin),
                  std::max(last->extent.end, extent.end)};
}

void record_block(Bridge &bridge, Decl *block, const std::string &opening,
                  const std::string &closing) {
  auto [open, close] = block_text(block);
  SourceRange range = bridge.sources().getExpansionRange(block->getSourceRange()).getAsRange();
  bridge.blocks.emplace_back(range, opening + open, close + closing);
  record_declarations(bridge, cast<DeclContext>(block)->FirstDecl, opening + open, close + closing);
}
} // namespace

void record_declarations(Bridge &bridge, Decl *first, const std::string &opening,
                         const std::string &closing) {
  std::vector<Piece> pieces;
  auto record_pieces = [&] {
    for (const Piece &piece : std::exchange(pieces, {}))
      record_piece(bridge, piece, opening, closing);
  };
  for (Decl *declaration = first; declaration; declaration = declaration->getNextDeclInContext()) {
    if (!is_written(bridge, declaration))
      continue;
    if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
      record_pieces();
      record_block(bridge, declaration, opening, closing);
    } else {
      add_to_pieces(bridge, pieces, declaration);
    }
  }
  record_pieces();
}
} // namespace tandem
