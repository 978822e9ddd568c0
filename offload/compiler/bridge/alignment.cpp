// Makes a cast in device code promise the alignment of its type, as it does with nvcc, so that
// `*(float4 *)&tile[i]` is one access. Clang keeps the element's alignment when it can see the
// array, and for every cast to a reference. It does not look through a pointer to void, so one is
// put under each such cast just before a function's code is generated.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

namespace {
bool is_more_aligned(const ASTContext &context, QualType target, QualType source) {
  auto has_layout = [](QualType type) {
    return !type.isNull() && !type->isDependentType() && type->isObjectType() &&
           !type->isIncompleteType() && !type.hasAddressSpace();
  };
  return has_layout(target) && has_layout(source) &&
         context.getTypeAlign(target) > context.getTypeAlign(source);
}

Expr *convert(const ASTContext &context, Expr *pointer, QualType type) {
  return ImplicitCastExpr::Create(context, type, CK_BitCast, pointer, nullptr, VK_PRValue, {});
}

Expr *apply(const ASTContext &context, UnaryOperatorKind kind, Expr *operand, QualType type) {
  return UnaryOperator::Create(context, operand, kind, type,
                               kind == UO_Deref ? VK_LValue : VK_PRValue, OK_Ordinary,
                               operand->getExprLoc(), false, {});
}

void hide_operand(const ASTContext &context, ExplicitCastExpr *cast) {
  Expr *operand = cast->getSubExpr();
  QualType target = cast->getType(), source = operand->getType();
  if (cast->getCastKind() == CK_BitCast &&
      is_more_aligned(context, target->getPointeeType(), source->getPointeeType())) {
    cast->setSubExpr(convert(context, operand, context.VoidPtrTy));
  } else if (cast->getCastKind() == CK_LValueBitCast && operand->getObjectKind() == OK_Ordinary &&
             is_more_aligned(context, target, source)) {
    Expr *address = apply(context, UO_AddrOf, operand, context.getPointerType(source));
    address = convert(context, convert(context, address, context.VoidPtrTy),
                      context.getPointerType(target));
    cast->setSubExpr(apply(context, UO_Deref, address, target));
  }
}

// A long chain of operators nests too deeply for recursion.
void hide_operands(const ASTContext &context, Stmt *root) {
  for (SmallVector<Stmt *, 64> pending = {root}; !pending.empty();) {
    Stmt *statement = pending.pop_back_val();
    if (!statement)
      continue;
    llvm::append_range(pending, statement->children());
    if (auto *cast = dyn_cast<ExplicitCastExpr>(statement))
      hide_operand(context, cast);
  }
}
} // namespace

void tandem::promise_alignment(const FunctionDecl *function) {
  const ASTContext &context = function->getASTContext();
  hide_operands(context, function->getBody());
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function))
    for (const CXXCtorInitializer *initializer : constructor->inits())
      hide_operands(context, initializer->getInit());
}
