// Generates a parsed cell's IR, and finds in it the steps to run and the kernels to register.
#include "offload/compiler/bridge/state.h"

#include "offload/compiler/bridge/wrap.h"
#include "offload/compiler/compiled_cell.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/StringSaver.h>

using namespace tandem;

namespace {
// Lists the functions that may succeed others. Until something is hidden there are none.
void note_functions(Bridge &bridge, Decl *declaration) {
  if (bridge.hidden_names.empty() || declaration->isFromASTFile())
    return;
  if (auto *function = dyn_cast<FunctionDecl>(declaration))
    bridge.deferrer->functions.push_back(function);
  else if (auto *record = dyn_cast<CXXRecordDecl>(declaration))
    for (Decl *member : record->decls())
      note_functions(bridge, member);
}

// Hands one declaration over, and makes a step of each initialiser function that this creates.
void generate_declaration(Bridge &bridge, Decl *declaration, unsigned line) {
  CodeGenerator &generator = *bridge.deferrer->generator;
  if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
    for (Decl *member : cast<DeclContext>(declaration)->noload_decls())
      generate_declaration(bridge, member, line);
    return;
  }
  // A C function that this cell has hidden again would have the same symbol as its successor.
  const auto *function = dyn_cast<FunctionDecl>(declaration);
  if (const Unit *unit = bridge.unit_of.lookup(function);
      unit && unit->is_hidden && !bridge.mangler->shouldMangleCXXName(function))
    return;
  note_functions(bridge, declaration);
  auto &functions = generator.GetModule()->getFunctionList();
  llvm::Function *last = functions.empty() ? nullptr : &functions.back();
  generator.HandleTopLevelDecl(DeclGroupRef(declaration));
  auto *variable = dyn_cast<VarDecl>(declaration);
  if (!variable || variable->isTemplated() || variable->getTLSKind() ||
      !bridge.unit_of.contains(variable))
    return;
  Step step = {COMPILER_STEP_RUN, "", stable_name(generator.GetMangledName(variable), variable), "",
               line};
  for (auto added = last ? ++last->getIterator() : functions.begin(); added != functions.end();
       ++added)
    if (added->getName().starts_with("__cxx_global_var_init")) {
      // The bindings to a tuple each have an initialiser, after that of the tuple.
      if (isa<DecompositionDecl>(variable) && !step.function.empty())
        bridge.steps.push_back(step);
      step.function = added->getName().str();
    }
  for (const Replacement &replacement : bridge.replacements)
    if (replacement.variable == variable) {
      step.kind = replacement.is_reset ? COMPILER_STEP_RUN : COMPILER_STEP_REPLACE;
      step.replaces = replacement.symbol;
    }
  if (!step.function.empty() || !step.replaces.empty())
    bridge.steps.push_back(step);
}

SmallVector<GlobalDecl> variants_of(const FunctionDecl *function) {
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function))
    return {GlobalDecl(constructor, Ctor_Complete), GlobalDecl(constructor, Ctor_Base)};
  if (const auto *destructor = dyn_cast<CXXDestructorDecl>(function))
    return {GlobalDecl(destructor, Dtor_Complete), GlobalDecl(destructor, Dtor_Base),
            GlobalDecl(destructor, Dtor_Deleting)};
  return {GlobalDecl(function)};
}

// Clang generates an inline function only where it is used. A successor's callers are in earlier
// cells, so it is generated explicitly.
void generate_successors(Bridge &bridge) {
  CodeGenerator &generator = *bridge.deferrer->generator;
  for (const FunctionDecl *function : std::exchange(bridge.deferrer->functions, {})) {
    const Unit *unit = unit_holding(bridge, function);
    if (function->isTemplated() || function->isConsteval() || !function->hasBody() ||
        isa<CXXDeductionGuideDecl>(function) || (unit && unit->is_hidden) ||
        bridge.sema().getEmissionStatus(function) == Sema::FunctionEmissionStatus::CUDADiscarded)
      continue;
    bool is_relinked = unit && unit->keeps_interface && bridge.unit_of.contains(function);
    for (GlobalDecl variant : variants_of(function)) {
      StringRef raw = generator.GetMangledName(variant);
      if (is_relinked || (!bridge.generated_raw.contains(raw) &&
                          bridge.generated.contains(stable_name(raw, function))))
        generator.GetAddrOfGlobal(variant, false);
    }
  }
}

// The functions of llvm.global_ctors or llvm.global_dtors, in order of priority.
std::vector<llvm::Function *> listed_functions(llvm::Module &module, StringRef name) {
  std::multimap<uint64_t, llvm::Function *> sorted;
  if (llvm::GlobalVariable *list = module.getNamedGlobal(name)) {
    for (const llvm::Use &use : list->getInitializer()->operands()) {
      auto *entry = cast<llvm::Constant>(use);
      sorted.emplace(cast<llvm::ConstantInt>(entry->getOperand(0))->getZExtValue(),
                     cast<llvm::Function>(entry->getOperand(1)));
    }
    list->eraseFromParent();
  }
  auto functions = llvm::make_second_range(sorted);
  return {functions.begin(), functions.end()};
}

// A copy that lasts as long as the saver, which ends each with a NUL.
const char *c_string(llvm::StringSaver &names, StringRef text) { return names.save(text).begin(); }

// Initialisers that belong to no line of the cell, such as those of headers and templates, run
// first. Every step's function gets a name that no other cell has.
void add_module_steps(Bridge &bridge, llvm::Module &module) {
  std::set<llvm::Value *> own;
  for (const Step &step : bridge.steps)
    own.insert(module.getFunction(step.function));
  std::vector<Step> first;
  for (llvm::Function *function : listed_functions(module, "llvm.global_ctors")) {
    if (own.count(function) || function->getName() == "__cuda_module_ctor")
      continue;
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto *call = dyn_cast<llvm::CallInst>(&instruction);
          call && own.count(call->getCalledOperand()))
        call->eraseFromParent();
    if (function->getInstructionCount() > 1)
      first.push_back({COMPILER_STEP_RUN, function->getName().str(), "", "", 0});
  }
  for (llvm::Function *function : listed_functions(module, "llvm.global_dtors"))
    first.push_back({COMPILER_STEP_AT_EXIT, function->getName().str(), "", "", 0});
  bridge.steps.insert(bridge.steps.begin(), first.begin(), first.end());
}

std::vector<CompiledStep> take_steps(Bridge &bridge,
                                     const std::vector<llvm::WeakTrackingVH> &functions,
                                     llvm::StringSaver &names) {
  std::vector<CompiledStep> steps;
  for (auto [index, step] : llvm::enumerate(bridge.steps)) {
    auto *function = cast_or_null<llvm::Function>(functions[index]);
    if (function && function->hasLocalLinkage() && !function->getName().starts_with("_Z"))
      function->setName("_Z.step." + Twine(bridge.cell) + "." + Twine(index));
    steps.push_back({.kind = step.kind,
                     .function = function ? c_string(names, function->getName()) : "",
                     .variable = c_string(names, step.variable),
                     .replaces = c_string(names, step.replaces),
                     .line = step.line});
  }
  bridge.steps.clear();
  return steps;
}

// Reads Clang's calls to __cudaRegisterFunction and __cudaRegisterVar, and removes them.
std::vector<DeviceSymbol> take_device_symbols(llvm::Module &module,
                                              const llvm::StringMap<const Decl *> &declarations,
                                              llvm::StringSaver &names) {
  std::vector<DeviceSymbol> symbols;
  if (llvm::Function *registration = module.getFunction("__cuda_register_globals"))
    for (llvm::Instruction &instruction : llvm::instructions(registration)) {
      auto *call = dyn_cast<llvm::CallInst>(&instruction);
      StringRef device_name;
      if (!call || !llvm::getConstantStringInfo(call->getArgOperand(2), device_name))
        continue;
      llvm::Value *host = call->getArgOperand(1)->stripPointerCasts();
      const Decl *declaration = declarations.lookup(host->getName());
      symbols.push_back({.host_name = c_string(names, stable_name(host->getName(), declaration)),
                         .device_name = c_string(names, stable_name(device_name, declaration)),
                         .is_kernel = isa<llvm::Function>(host)});
    }
  for (StringRef name : {"__cuda_module_ctor", "__cuda_module_dtor", "__cuda_register_globals"})
    if (llvm::Function *function = module.getFunction(name)) {
      function->removeDeadConstantUsers();
      function->eraseFromParent();
    }
  return symbols;
}

GBytes *bitcode_of(const llvm::Module &module) {
  auto is_defined = [](const llvm::GlobalValue &value) { return !value.isDeclaration(); };
  if (llvm::none_of(module.global_values(), is_defined))
    return nullptr;
  SmallString<0> bytes;
  llvm::BitcodeWriter writer(bytes);
  writer.writeModule(module);
  writer.writeStrtab();
  return g_bytes_new(bytes.data(), bytes.size());
}

// Clang keeps what an inline function needs for the next module only in incremental mode, which
// is off while parsing because it also guesses at statements, in headers too.
std::unique_ptr<llvm::Module> release_module(Bridge &bridge,
                                             llvm::StringMap<const Decl *> &declarations) {
  Deferrer &deferrer = *bridge.deferrer;
  CodeGenerator &generator = *deferrer.generator;
  bridge.instance->getLangOpts().IncrementalExtensions = !bridge.is_file;
  deferrer.flush();
  generate_successors(bridge);
  generator.HandleTranslationUnit(bridge.ast());
  std::unique_ptr<llvm::Module> module = generator.ReleaseModule();
  if (module) {
    for (const llvm::GlobalValue &value : module->global_values()) {
      const Decl *successor = bridge.unmangled.lookup(value.getName());
      declarations[value.getName()] =
          successor ? successor : generator.GetDeclForMangledName(value.getName());
    }
    generator.StartModule("cell", *bridge.context);
  }
  deferrer.is_flushing = false;
  bridge.instance->getLangOpts().IncrementalExtensions = false;
  flush_diagnostics(bridge.reporter);
  return module;
}
} // namespace

WRAP(must_be_emitted, "_ZN5clang10ASTContext17DeclMustBeEmittedEPKNS_4DeclE", bool,
     (ASTContext *, const Decl *))

// Clang generates a class's key function in every file that defines it, even if it is inline and so
// will be discarded. One of pybind11's leads to 3,000 others. A library's now waits for a use.
bool must_be_emitted(ASTContext *context, const Decl *declaration) {
  const auto *method = dyn_cast<CXXMethodDecl>(declaration);
  return original_must_be_emitted(context, declaration) &&
         !(method && method->isFromASTFile() && method->isVirtual() &&
           !method->hasAttr<UsedAttr>() &&
           context->GetGVALinkageForFunction(method) == GVA_DiscardableODR);
}

Deferrer::Deferrer(Bridge &owner, std::unique_ptr<CodeGenerator> target)
    : bridge(owner), generator(std::move(target)) {}

void Deferrer::Initialize(ASTContext &context) { generator->Initialize(context); }

bool Deferrer::HandleTopLevelDecl(DeclGroupRef group) {
  for (Decl *declaration : group)
    defer([this, declaration, line = bridge.line] {
      generate_declaration(bridge, declaration, line);
    });
  return true;
}

void Deferrer::HandleInlineFunctionDefinition(FunctionDecl *function) {
  defer([this, function] {
    note_functions(bridge, function);
    generator->HandleInlineFunctionDefinition(function);
  });
}

void Deferrer::HandleTagDeclDefinition(TagDecl *tag) {
  defer([this, tag] { generator->HandleTagDeclDefinition(tag); });
}

void Deferrer::HandleTagDeclRequiredDefinition(const TagDecl *tag) {
  defer([this, tag] { generator->HandleTagDeclRequiredDefinition(tag); });
}

void Deferrer::HandleCXXStaticMemberVarInstantiation(VarDecl *variable) {
  defer([this, variable] { generator->HandleCXXStaticMemberVarInstantiation(variable); });
}

void Deferrer::HandleVTable(CXXRecordDecl *record) {
  defer([this, record] { generator->HandleVTable(record); });
}

void Deferrer::defer(std::function<void()> work) {
  if (is_flushing)
    work();
  else
    queue.push_back(std::move(work));
}

void Deferrer::flush() {
  is_flushing = true;
  for (const auto &work : std::exchange(queue, {}))
    work();
}

GVariant *bridge_generate(Bridge *bridge) {
  llvm::StringMap<const Decl *> declarations;
  // An LLVMContext never frees a type or debug metadata, so each cell gets a new one.
  std::unique_ptr<llvm::LLVMContext> context =
      std::exchange(bridge->context, std::make_unique<llvm::LLVMContext>());
  std::unique_ptr<llvm::Module> module = release_module(*bridge, declarations);
  if (!module) {
    bridge->context = std::move(context); // The code generator still uses it.
    return nullptr;
  }
  declare_earlier_functions(*module);
  if (bridge->is_device() && !bridge->instance->getCodeGenOpts().hasReducedDebugInfo())
    bridge->listener.generated(llvm::wrap(module.get()));
  return encode_module(*bridge, *module, declarations);
}

GVariant *tandem::encode_module(Bridge &bridge, llvm::Module &module,
                                const llvm::StringMap<const Decl *> &declarations) {
  add_module_steps(bridge, module);
  std::vector<llvm::WeakTrackingVH> functions;
  functions.reserve(bridge.steps.size());
  for (const Step &step : bridge.steps)
    functions.emplace_back(module.getFunction(step.function));
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver names(memory);
  std::vector<DeviceSymbol> symbols = take_device_symbols(module, declarations, names);
  finish_symbols(bridge, module, declarations);
  std::vector<CompiledStep> steps = take_steps(bridge, functions, names);
  bridge.replacements.clear();
  g_autoptr(GBytes) bitcode = bitcode_of(module);
  CompiledCell cell = {.bitcode = bitcode,
                       .steps = steps.data(),
                       .step_count = steps.size(),
                       .device_symbols = symbols.data(),
                       .device_symbol_count = symbols.size(),
                       .defines_main = bridge.defines_main};
  return compiled_cell_encode(&cell);
}
