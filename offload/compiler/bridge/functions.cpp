// Steps in where Clang generates a device function. Each cell is a module of its own, so Clang
// would generate a library's inline functions again for every cell that uses them. They are
// generated once, and later cells only declare them.
#include "offload/compiler/bridge/state.h"

#include "base/ir/library.h"
#include "offload/compiler/bridge/wrap.h"

using namespace tandem;

WRAP(generate_code,
     "_ZN5clang7CodeGen15CodeGenFunction12GenerateCodeENS_10GlobalDeclEPN4llvm8FunctionERKNS0_"
     "14CGFunctionInfoE",
     void, (void *, GlobalDecl, llvm::Function *, const void *))

namespace {
bool is_librarys(const FunctionDecl *source, const llvm::Function &function) {
  const SourceManager &sources = source->getASTContext().getSourceManager();
  const FunctionDecl *pattern = source->getTemplateInstantiationPattern();
  SourceLocation place = sources.getExpansionLoc((pattern ? pattern : source)->getLocation());
  return function.isDiscardableIfUnused() && !source->hasAttr<CUDAGlobalAttr>() &&
         (sources.isLoadedSourceLocation(place) || sources.isInSystemHeader(place));
}
} // namespace

void generate_code(void *generator, GlobalDecl declaration, llvm::Function *function,
                   const void *signature) {
  const auto *source = cast<FunctionDecl>(declaration.getDecl());
  const ASTContext &context = source->getASTContext();
  const Bridge *bridge = context.getLangOpts().CUDAIsDevice ? bridge_of(context) : nullptr;
  if (bridge && is_librarys(source, *function)) {
    if (function->hasLinkOnceLinkage() && bridge->generated_raw.contains(function->getName()))
      return;
    function->addFnAttr(IR_LIBRARY_ATTRIBUTE);
  }
  if (context.getLangOpts().CUDAIsDevice)
    promise_alignment(source);
  original_generate_code(generator, declaration, function, signature);
}

void tandem::declare_earlier_functions(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (function.isDeclaration() && function.hasLinkOnceLinkage())
      function.deleteBody(); // This also makes the linkage external.
}
