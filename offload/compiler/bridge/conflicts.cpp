// Finds the clashes between a new declaration and earlier cells that Clang does not report, because
// C++ lets both declarations stand.
#include "offload/compiler/bridge/state.h"

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Sema/TemplateDeduction.h>

using namespace tandem;

namespace {
// A result type such as `enable_if_t<...>` is there to choose between overloads.
bool may_select_overload(QualType result) {
  const Type *type = result.getNonReferenceType()->getPointeeOrArrayElementType();
  if (const auto *instance = type->getAs<TemplateSpecializationType>())
    return instance->isTypeAlias() && type->isInstantiationDependentType();
  return type->isInstantiationDependentType() && !type->getAs<TemplateTypeParmType>() &&
         !type->getContainedAutoType();
}

bool have_same_parameters(Bridge &bridge, NamedDecl *first, NamedDecl *second) {
  const FunctionDecl *one = first->getAsFunction(), *other = second->getAsFunction();
  auto *one_pattern = dyn_cast<TemplateDecl>(first),
       *other_pattern = dyn_cast<TemplateDecl>(second);
  if (!one || !other || !one_pattern != !other_pattern || target_of(one) != target_of(other) ||
      one->isVariadic() != other->isVariadic() || one->getTrailingRequiresClause() ||
      other->getTrailingRequiresClause())
    return false;
  auto have_same_type = [&](const ParmVarDecl *left, const ParmVarDecl *right) {
    return bridge.ast().hasSameUnqualifiedType(left->getType(), right->getType());
  };
  return llvm::equal(one->parameters(), other->parameters(), have_same_type) &&
         (!one_pattern ||
          bridge.sema().TemplateParameterListsAreEqual(one_pattern->getTemplateParameters(),
                                                       other_pattern->getTemplateParameters(),
                                                       false, Sema::TPL_TemplateMatch));
}

// Whether every use that could reach one would be ambiguous with the other.
bool are_ambiguous(Bridge &bridge, NamedDecl *entity, NamedDecl *other) {
  NamedDecl *first = entity->getUnderlyingDecl(), *second = other->getUnderlyingDecl();
  if (first->getCanonicalDecl() == second->getCanonicalDecl())
    return false;
  const auto *type = dyn_cast<TypeDecl>(first), *other_type = dyn_cast<TypeDecl>(second);
  if (type && other_type)
    return !bridge.ast().hasSameType(bridge.ast().getTypeDeclType(type),
                                     bridge.ast().getTypeDeclType(other_type));
  if (!have_same_parameters(bridge, first, second))
    return false;
  if (isa<CXXDeductionGuideDecl>(first->getAsFunction()))
    return true;
  return !may_select_overload(first->getAsFunction()->getDeclaredReturnType()) &&
         !may_select_overload(second->getAsFunction()->getDeclaredReturnType());
}

// C++ lets an alias be repeated with other text that names the same type. The new one must replace
// the old, because a later edit could make the two differ.
bool rewords_alias(Bridge &bridge, NamedDecl *entity, NamedDecl *other) {
  const Unit *unit = bridge.unit_of.lookup(entity), *earlier = bridge.unit_of.lookup(other);
  return other->getCanonicalDecl() == entity->getCanonicalDecl() && unit->entities.size() == 1 &&
         !StringRef(earlier->text).starts_with(unit->text);
}

template <class Partial> bool matches_instance(Bridge &bridge, Partial *partial) {
  return llvm::any_of(partial->getSpecializedTemplate()->specializations(), [&](auto *instance) {
    sema::TemplateDeductionInfo info(partial->getLocation());
    return instance->getSpecializationKind() == TSK_ImplicitInstantiation &&
           bridge.sema().DeduceTemplateArguments(partial, instance->getTemplateArgs().asArray(),
                                                 info) == TemplateDeductionResult::Success;
  });
}

class CallFinder : public DynamicRecursiveASTVisitor {
public:
  CallFinder(Bridge &owner, const Unit &wanted) : bridge(owner), function(wanted) {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
  }

  // Ends the traversal at the first such call.
  bool VisitCallExpr(CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    if (!callee || callee->getDeclName() != function.entities.back()->getDeclName())
      return true;
    for (const Expr *argument : call->arguments())
      for (const NamedDecl *used :
           used_by(bridge, argument->IgnoreUnlessSpelledInSource()->getType()))
        if (g_ptr_array_find(function.interface_uses, g_intern_string(name_of(used).c_str()),
                             nullptr))
          return false;
    return true;
  }

private:
  Bridge &bridge;
  const Unit &function;
};
} // namespace

// These are reported as redefinitions: function templates that differ only in their results,
// deduction guides with the same parameters, using-declarations that bring in the same signature or
// another type, and reworded aliases.
void tandem::report_conflict(Bridge &bridge, NamedDecl *entity) {
  bool is_alias = isa<TypedefNameDecl, TypeAliasTemplateDecl, NamespaceAliasDecl>(entity);
  if (bridge.replaying || entity->isInvalidDecl() || outermost(entity) != entity ||
      !(is_alias || isa<FunctionTemplateDecl, CXXDeductionGuideDecl, UsingShadowDecl>(entity)))
    return;
  SmallVector<NamedDecl *> others;
  if (!is_alias)
    llvm::append_range(others,
                       entity->getDeclContext()->getRedeclContext()->lookup(entity->getDeclName()));
  else if (Decl *previous = entity->getPreviousDecl())
    others.push_back(cast<NamedDecl>(previous));
  for (NamedDecl *other : others) {
    const Unit *unit = bridge.unit_of.lookup(other);
    if (!unit || unit->is_hidden || unit->cell == bridge.cell ||
        !(is_alias ? rewords_alias : are_ambiguous)(bridge, entity, other))
      continue;
    bridge.sema().Diag(entity->getLocation(), diag::err_redefinition) << entity->getDeclName();
    bridge.sema().Diag(other->getLocation(), diag::note_previous_definition);
    return;
  }
}

bool tandem::follows_instance(Bridge &bridge, Decl *declaration) {
  if (declaration->isInvalidDecl() || !declaration->isFirstDecl())
    return false;
  if (auto *record = dyn_cast<ClassTemplatePartialSpecializationDecl>(declaration))
    return matches_instance(bridge, record);
  auto *variable = dyn_cast<VarTemplatePartialSpecializationDecl>(declaration);
  return variable && matches_instance(bridge, variable);
}

gboolean bridge_instance_may_call(Bridge *bridge, BridgeUnit *pattern, BridgeUnit *function) {
  CallFinder finder(*bridge, *static_cast<Unit *>(function));
  // Instances hang from the first declaration of the outermost template.
  return llvm::any_of(static_cast<Unit *>(pattern)->entities, [&](NamedDecl *entity) {
    auto *outer = const_cast<NamedDecl *>(outermost(entity));
    if (auto *partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(outer))
      outer = partial->getSpecializedTemplate();
    else if (TemplateDecl *described = outer->getDescribedTemplate())
      outer = described;
    return !finder.TraverseDecl(isa<TemplateDecl>(outer) ? outer->getCanonicalDecl() : outer);
  });
}
