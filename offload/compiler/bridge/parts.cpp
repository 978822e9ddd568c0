// The parts of a unit that a cell can define again without the rest: one name of several, such as
// an enumerator or a structured binding, or the body of a function that its class defines.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

namespace {
// Where the initialisers and the body stand, if they are written out in the unit's own text.
Extent body_of(const FunctionDecl *function) {
  const Stmt *body = function->doesThisDeclarationHaveABody() ? function->getBody() : nullptr;
  if (!body || !body->getBeginLoc().isFileID() || !body->getEndLoc().isFileID() ||
      !function->getLocation().isFileID())
    return {};
  return {body->getBeginLoc(), body->getEndLoc().getLocWithOffset(1)};
}

NamedDecl *find_part(const Unit &unit, llvm::function_ref<bool(NamedDecl *)> matches) {
  NamedDecl *found = nullptr;
  for (NamedDecl *entity : unit.entities) {
    if (unit.names->len > 1 && !isa<TagDecl, BaseUsingDecl, UsingShadowDecl>(entity) &&
        entity->getIdentifier() && entity->getLocation().isFileID() && matches(entity))
      return entity;
    each_member(entity, [&](NamedDecl *member) {
      if (auto *function = dyn_cast<FunctionDecl>(member);
          function && body_of(function).begin.isValid() && matches(member))
        found = member;
    });
  }
  return found;
}

void remove_body(Bridge &bridge, Unit &unit, const FunctionDecl *function) {
  Extent body = body_of(function);
  if (isa<CXXConstructorDecl>(function))
    each_raw_token(bridge, {function->getFunctionTypeLoc().getRParenLoc(), body.begin},
                   [&](const Token &token) {
                     body.begin = token.is(tok::colon) ? token.getLocation() : body.begin;
                     return token.isNot(tok::colon);
                   });
  size_t lines = text_between(bridge, body.begin, body.end).count('\n');
  unit.edits[body.begin] = {body, ";" + std::string(lines, '\n')};
}

// The whole unit keeps the declaration under another name, so that, for example, later enumerators
// keep their values.
Unit &take_name(Bridge &bridge, Unit &whole, NamedDecl *entity) {
  Extent name = {entity->getLocation(), entity->getLocation().getLocWithOffset(
                                            static_cast<int>(entity->getName().size()))};
  whole.edits[name.begin] = {name, (entity->getName() + "_replaced_" + Twine(bridge.cell)).str()};
  llvm::erase(whole.entities, entity);
  g_ptr_array_remove(whole.names, const_cast<char *>(g_intern_string(name_of(entity).c_str())));

  Unit &part = *bridge.units.emplace_back(std::make_unique<Unit>());
  part.kind = BRIDGE_CONSTANT;
  part.is_definition = TRUE;
  part.id_text = whole.id_text + ":" + name_of(entity);
  part.id = part.id_text.c_str();
  part.place = whole.place;
  part.summary = part.source = "";
  part.begin = part.end = part.origin = whole.begin;
  part.entities = {entity};
  add_name(part.names, name_of(entity));
  bridge.unit_of[entity] = &part;
  return part;
}
} // namespace

std::string tandem::part_at(const Unit &unit, SourceLocation location) {
  NamedDecl *part =
      find_part(unit, [&](NamedDecl *each) { return each->getLocation() == location; });
  return part ? identity_of(part) : "";
}

BridgeUnit *bridge_detach(Bridge *bridge, BridgeUnit *whole, const char *part) {
  Unit &unit = *static_cast<Unit *>(whole), *detached = nullptr;
  NamedDecl *found = find_part(unit, [&](NamedDecl *each) { return identity_of(each) == part; });
  if (found && llvm::is_contained(unit.entities, found))
    detached = &take_name(*bridge, unit, found);
  else if (found)
    remove_body(*bridge, unit, cast<FunctionDecl>(found));
  update_text(*bridge, unit);
  return detached;
}
