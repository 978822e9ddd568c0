// Takes declarations out of name lookup: for good when they are replaced, or for a while.
#include "offload/compiler/bridge/state.h"

#include <clang/AST/DeclContextInternals.h>
#include <clang/AST/DeclFriend.h>

using namespace tandem;

namespace {
void remove_from_lookup(Bridge &bridge, NamedDecl *declaration) {
  DeclarationName name = declaration->getDeclName();
  if (!name)
    return;
  SmallVector<DeclContext *> scopes = {bridge.ast().getExternCContextDecl()};
  for (DeclContext *scope = declaration->getDeclContext(); scope; scope = scope->getParent())
    scopes.push_back(scope->getPrimaryContext());
  for (DeclContext *scope : scopes)
    if (StoredDeclsMap *table = scope->getLookupPtr())
      if (auto entry = table->find(name); entry != table->end() && !entry->second.isNull())
        entry->second.remove(declaration);
  Sema &sema = bridge.sema();
  if (!isa<UsingDirectiveDecl>(declaration) &&
      llvm::is_contained(sema.IdResolver.decls(name), declaration))
    sema.IdResolver.RemoveDecl(declaration);
  sema.TUScope->RemoveDecl(declaration);
  // For the tables that Clang has yet to build.
  declaration->clearIdentifierNamespace();
}

void remember_hidden(Bridge &bridge, NamedDecl *entity) {
  bridge.hidden_names.insert(name_of(entity));
  NamedDecl *&newest = bridge.hidden[identity_of(entity)];
  const Unit *unit = bridge.unit_of.lookup(entity);
  const auto *variable = dyn_cast<VarDecl>(entity);
  if (!newest || (variable ? variable->isThisDeclarationADefinition() != VarDecl::DeclarationOnly
                           : !unit || unit->is_definition))
    newest = entity;
}

// A redeclaration may be a unit of its own, or a friend or block-scope declaration in another.
void hide_redeclarations(Bridge &bridge, NamedDecl *entity, GPtrArray *also) {
  for (Decl *each : entity->redecls()) {
    if (!is_user_code(bridge, each->getLocation()))
      continue;
    remove_from_lookup(bridge, cast<NamedDecl>(each));
    Unit *other = bridge.unit_of.lookup(each);
    other = other ? other : unit_at(bridge, each->getLocation());
    if (other && !other->is_hidden) {
      g_ptr_array_add(also, static_cast<BridgeUnit *>(other));
      bridge_hide(&bridge, other, also);
    }
  }
}

void hide_entity(Bridge &bridge, NamedDecl *entity, GPtrArray *also) {
  remember_hidden(bridge, entity);
  each_member(entity, [&](NamedDecl *member) {
    if (isa<VarDecl>(member))
      remember_hidden(bridge, member);
    // A friend that is defined in its class is declared afresh with the class.
    if (member->getFriendObjectKind() && !member->getLexicalDeclContext()->isDependentContext()) {
      FunctionTemplateDecl *pattern = member->getAsFunction()->getDescribedFunctionTemplate();
      remember_hidden(bridge, pattern ? pattern : member);
      hide_redeclarations(bridge, pattern ? pattern : member, also);
    }
  });
  // These go when their owner does.
  FunctionDecl *function = dyn_cast<FunctionDecl>(entity);
  if (outermost(entity) != entity || (function && function->getPrimaryTemplate()) ||
      isa<ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl>(entity))
    return;
  if (function && !is_user_code(bridge, function->getFirstDecl()->getLocation())) {
    // A library's function stays declared, and only loses the body that the user gave it.
    function->setBody(nullptr);
    return;
  }
  hide_redeclarations(bridge, entity, also);
}

// The last components of the names that a unit used, and the words of its text.
llvm::StringSet<> words_of(Bridge &bridge, const Unit &unit) {
  llvm::StringSet<> words;
  for (GPtrArray *names : {unit.interface_uses, unit.body_uses})
    for (StringRef name : ArrayRef(reinterpret_cast<char **>(names->pdata), names->len))
      words.insert(name.contains("::") ? name.rsplit("::").second : name);
  for (const Segment &segment : unit.segments)
    each_raw_token(bridge, segment.extent, [&](const Token &token) {
      if (token.is(tok::raw_identifier))
        words.insert(token.getRawIdentifier());
      return true;
    });
  return words;
}

// The identities of the functions that a unit's classes declare as their friends.
llvm::StringSet<> friends_of(const Unit &unit) {
  llvm::StringSet<> identities;
  auto add_friends = [&](NamedDecl *declaration) {
    const auto *record = dyn_cast<CXXRecordDecl>(pattern_of(declaration));
    if (!record || !record->hasDefinition())
      return;
    for (const FriendDecl *befriending : record->friends())
      if (NamedDecl *named = befriending->getFriendDecl(); named && named->getAsFunction())
        identities.insert(identity_of(named));
  };
  for (NamedDecl *entity : unit.entities) {
    add_friends(entity);
    each_member(entity, add_friends);
  }
  return identities;
}
} // namespace

LookupMask::~LookupMask() {
  for (auto [declaration, namespaces, unit] : llvm::reverse(masked))
    if (!unit || !unit->is_hidden)
      declaration->IdentifierNamespace = namespaces;
}

void LookupMask::add(Decl *declaration, const Unit *unit) {
  masked.emplace_back(declaration, declaration->getIdentifierNamespace(), unit);
  declaration->clearIdentifierNamespace();
}

void tandem::mask_unseen(Bridge &bridge, const Unit &replayed, GPtrArray *unseen,
                         LookupMask &mask) {
  if (!unseen || unseen->len == 0)
    return;
  llvm::StringSet<> words = words_of(bridge, replayed), friends = friends_of(replayed);
  for (guint i = 0; i < unseen->len; i++) {
    const Unit *unit = static_cast<Unit *>(static_cast<BridgeUnit *>(unseen->pdata[i]));
    for (NamedDecl *entity : unit->entities) {
      // A class that could not be found would be declared again by `friend class` or `struct A *`,
      // and so would a friend function.
      if (!entity->isFirstDecl() || isa<TagDecl>(pattern_of(entity)) ||
          outermost(entity) != entity || !words.contains(entity->getNameAsString()) ||
          friends.contains(identity_of(entity)))
        continue;
      for (Decl *each : entity->redecls())
        mask.add(each, unit);
    }
  }
}

// Clang makes every block-scope `extern` of a name agree with those before it, which would keep a
// kernel from changing the type of its `extern __shared__` array.
void tandem::forget_block_externs(Bridge &bridge) {
  for (VarDecl *variable : std::exchange(bridge.block_externs, {}))
    if (variable->getFirstDecl()->isLocalExternDecl())
      remove_from_lookup(bridge, variable);
}

void bridge_hide(Bridge *bridge, BridgeUnit *hidden, GPtrArray *also) {
  Unit &unit = *static_cast<Unit *>(hidden);
  if (std::exchange(unit.is_hidden, true))
    return;
  for (NamedDecl *entity : unit.entities)
    hide_entity(*bridge, entity, also);
}

void bridge_mark_outdated(Bridge *bridge, BridgeUnit *outdated, gboolean is_broken) {
  Unit *unit = static_cast<Unit *>(outdated);
  unit->is_broken = is_broken;
  bridge->outdated.push_back(unit);
}
