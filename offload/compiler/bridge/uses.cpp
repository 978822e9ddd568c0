// What a declaration is, and which of the user's names it uses.
#include "offload/compiler/bridge/state.h"

#include <clang/AST/DeclFriend.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>

namespace tandem {
std::string name_of(const NamedDecl *declaration) {
  if (const auto *directive = dyn_cast<UsingDirectiveDecl>(declaration))
    return "using namespace " + name_of(directive->getNominatedNamespace());
  if (const auto *tag = dyn_cast<TagDecl>(declaration); tag && tag->getTypedefNameForAnonDecl())
    declaration = tag->getTypedefNameForAnonDecl();
  if (!declaration->getDeclName() || isa<DecompositionDecl>(declaration))
    return "";
  std::string name = declaration->getDeclName().getAsString();
  for (const DeclContext *scope = declaration->getDeclContext(); scope; scope = scope->getParent())
    if (const auto *named = dyn_cast<NamedDecl>(scope);
        named && named->getDeclName() && !scope->isTransparentContext())
      name.insert(0, named->getNameAsString() + "::");
  return name;
}

const NamedDecl *outermost(const Decl *declaration) {
  while (!declaration->getDeclContext()->getRedeclContext()->isFileContext())
    declaration = cast<Decl>(declaration->getDeclContext());
  return dyn_cast<NamedDecl>(declaration);
}

namespace {
class UseFinder : public DynamicRecursiveASTVisitor {
public:
  explicit UseFinder(Bridge &owner) : bridge(owner) {}

  bool VisitDeclRefExpr(DeclRefExpr *reference) override {
    return use(reference->getDecl()) && use(reference->getFoundDecl());
  }
  bool VisitMemberExpr(MemberExpr *member) override { return use(member->getMemberDecl()); }
  bool VisitOverloadExpr(OverloadExpr *call) override {
    // Argument-dependent lookup may find a function that is not declared yet.
    if (auto *lookup = dyn_cast<UnresolvedLookupExpr>(call); lookup && lookup->requiresADL())
      unresolved.push_back("?" + call->getName().getAsString());
    return llvm::all_of(call->decls(), [&](NamedDecl *candidate) { return use(candidate); });
  }
  // With no operator in sight, Clang keeps an operation on a template's parameters as a built-in
  // one.
  bool VisitBinaryOperator(BinaryOperator *operation) override {
    return look_for(operation, BinaryOperator::getOverloadedOperator(operation->getOpcode()));
  }
  bool VisitUnaryOperator(UnaryOperator *operation) override {
    return look_for(operation, UnaryOperator::getOverloadedOperator(operation->getOpcode()));
  }
  bool VisitCXXConstructExpr(CXXConstructExpr *call) override {
    return use(call->getConstructor());
  }
  bool VisitTagType(TagType *type) override { return use(type->getDecl()); }
  bool VisitTypedefType(TypedefType *type) override { return use(type->getDecl()); }
  bool VisitUsingType(UsingType *type) override {
    return use(type->getDecl()) && use(type->getDecl()->getTargetDecl());
  }
  bool VisitUsingDirectiveDecl(UsingDirectiveDecl *directive) override {
    return use(dyn_cast<NamespaceAliasDecl>(directive->getNominatedNamespaceAsWritten()));
  }
  bool VisitNamespaceAliasDecl(NamespaceAliasDecl *alias) override {
    return use(dyn_cast<NamespaceAliasDecl>(alias->getAliasedNamespace()));
  }
  // `friend class A;` and `struct A *next;` declare the class if nothing else has.
  bool TraverseFriendDecl(FriendDecl *declaration) override {
    return (declaration->getFriendType() && mention(declaration->getFriendType()->getType())) ||
           DynamicRecursiveASTVisitor::TraverseFriendDecl(declaration);
  }
  bool TraverseFieldDecl(FieldDecl *field) override {
    return (!field->hasInClassInitializer() && field->getType()->isPointerType() &&
            mention(field->getType()->getPointeeType())) ||
           DynamicRecursiveASTVisitor::TraverseFieldDecl(field);
  }
  // A friend with a plain name is declared by its class. If it is declared elsewhere too, the two
  // are hidden together.
  bool VisitFriendDecl(FriendDecl *declaration) override {
    NamedDecl *named = declaration->getFriendDecl();
    FunctionDecl *function = named ? named->getAsFunction() : nullptr;
    if (named && outermost(named) == named &&
        !(function && (function->getQualifier() || function->getPrimaryTemplate() ||
                       function->getDependentSpecializationInfo()))) {
      // The class's own members can call it only if they find it through its arguments.
      const NamedDecl *record = outermost(declaration);
      if (function && llvm::is_contained(used_by(bridge, function->getType()), record))
        befriended.insert(named->getCanonicalDecl());
      return true;
    }
    if (function && function->getDependentSpecializationInfo())
      for (FunctionTemplateDecl *pattern :
           function->getDependentSpecializationInfo()->getCandidates())
        use(pattern);
    return use(named);
  }
  // These calls are not written anywhere.
  bool VisitCXXNewExpr(CXXNewExpr *call) override { return use(call->getOperatorNew()); }
  bool VisitCXXDeleteExpr(CXXDeleteExpr *call) override { return use(call->getOperatorDelete()); }
  bool VisitCXXForRangeStmt(CXXForRangeStmt *loop) override {
    for (DeclStmt *iterator : {loop->getBeginStmt(), loop->getEndStmt()})
      if (iterator)
        TraverseStmt(cast<VarDecl>(iterator->getSingleDecl())->getInit());
    return TraverseStmt(loop->getCond()) && TraverseStmt(loop->getInc()) &&
           TraverseStmt(loop->getLoopVariable()->getInit());
  }
  bool VisitUserDefinedLiteral(UserDefinedLiteral *call) override {
    return use(call->getDirectCallee());
  }
  bool VisitCXXRewrittenBinaryOperator(CXXRewrittenBinaryOperator *call) override {
    return TraverseStmt(call->getSemanticForm());
  }
  bool VisitAttributedStmt(AttributedStmt *statement) override {
    for (const Attr *attribute : statement->getAttrs())
      if (const auto *hint = dyn_cast<LoopHintAttr>(attribute))
        TraverseStmt(hint->getValue());
    return true;
  }
  bool VisitConceptReference(ConceptReference *reference) override {
    return use(reference->getNamedConcept());
  }
  bool VisitUsingDecl(UsingDecl *import) override {
    return llvm::all_of(import->shadows(), [&](auto *name) { return use(name->getTargetDecl()); });
  }
  bool VisitClassTemplateSpecializationDecl(ClassTemplateSpecializationDecl *record) override {
    return use(record->getSpecializedTemplate());
  }
  bool VisitTemplateSpecializationType(TemplateSpecializationType *type) override {
    return use(type->getTemplateName().getAsTemplateDecl());
  }
  bool VisitDeducedTemplateSpecializationType(DeducedTemplateSpecializationType *type) override {
    return use(type->getTemplateName().getAsTemplateDecl());
  }
  bool TraverseTemplateName(TemplateName name) override {
    use(name.getAsUsingShadowDecl());
    use(name.getAsTemplateDecl());
    return DynamicRecursiveASTVisitor::TraverseTemplateName(name);
  }
  bool TraverseNestedNameSpecifierLoc(NestedNameSpecifierLoc scope) override {
    if (scope && scope.getNestedNameSpecifier().getKind() == NestedNameSpecifier::Kind::Namespace)
      use(dyn_cast<NamespaceAliasDecl>(scope.castAsNamespaceAndPrefix().Namespace));
    return DynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(scope);
  }
  bool VisitLambdaExpr(LambdaExpr * /*lambda*/) override { return has_lambda = true; }
  bool VisitTemplateDecl(TemplateDecl * /*pattern*/) override { return has_template = true; }

  // Also looks into the arguments of templates, which a deduced type does not spell out.
  void use_type(QualType type) {
    TraverseType(type);
    TraverseType(type.getCanonicalType());
    const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(
        type.getNonReferenceType()->getPointeeOrArrayElementType()->getAsCXXRecordDecl());
    if (instance)
      for (const TemplateArgument &argument : instance->getTemplateArgs().asArray())
        if (argument.getKind() == TemplateArgument::Type)
          use_type(argument.getAsType());
  }

  bool use(const NamedDecl *declaration) {
    if (declaration && !declaration->isFromASTFile() && !declaration->isTemplateParameter() &&
        !isa<ParmVarDecl>(declaration) && is_user_code(bridge, declaration->getLocation()))
      if (const NamedDecl *named = outermost(declaration); named)
        found.insert(named);
    return true;
  }

  bool look_for(const Expr *operation, OverloadedOperatorKind kind) {
    if (operation->isTypeDependent() && kind != OO_None)
      unresolved.push_back(std::string("?operator") + getOperatorSpelling(kind));
    return true;
  }

  bool mention(QualType type) {
    const auto *record = dyn_cast<RecordType>(type.getTypePtr());
    if (!record || record->getKeyword() == ElaboratedTypeKeyword::None || record->getQualifier() ||
        outermost(record->getDecl()) != record->getDecl() ||
        !is_user_code(bridge, record->getDecl()->getLocation()))
      return false;
    mentioned.insert(record->getDecl());
    return true;
  }

  void move_into(GPtrArray *names) {
    for (const NamedDecl *record : mentioned.takeVector())
      add_name(names, "~" + name_of(record));
    for (const NamedDecl *declaration : found.takeVector())
      if (std::string name = name_of(declaration);
          !name.empty() && !befriended.contains(declaration->getCanonicalDecl()))
        add_name(names, name);
    for (const std::string &name : std::exchange(unresolved, {}))
      add_name(names, name);
  }

  Bridge &bridge;
  llvm::SetVector<const NamedDecl *> found, mentioned;
  llvm::SmallPtrSet<const Decl *, 4> befriended;
  std::vector<std::string> unresolved;
  bool has_lambda = false, has_template = false;
};

BridgeKind kind_of(Bridge &bridge, const Decl *declaration, const UseFinder &finder) {
  if (isa<UsingDirectiveDecl>(declaration))
    return BRIDGE_DIRECTIVE;
  // A using-declaration keeps the declarations that it found, as a template does.
  if (finder.has_template || declaration->isTemplated() || isa<UsingDecl>(declaration))
    return BRIDGE_TEMPLATE;
  if (const auto *function = dyn_cast<FunctionDecl>(declaration))
    return function->isConstexpr() || isa<CXXDeductionGuideDecl>(function) ||
                   function->getDeclaredReturnType()->getContainedAutoType()
               ? BRIDGE_CONSTANT
               : BRIDGE_FUNCTION;
  const auto *variable = dyn_cast<VarDecl>(declaration);
  if (!variable || finder.has_lambda)
    return BRIDGE_CONSTANT;
  bool is_constant = variable->getType().isConstant(bridge.ast()) && variable->hasInit() &&
                     variable->hasConstantInitialization();
  return is_constant ? BRIDGE_CONSTANT : BRIDGE_VARIABLE;
}

void find_interface(UseFinder &finder, DeclaratorDecl *declaration) {
  finder.use_type(declaration->getType());
  if (TypeSourceInfo *written = declaration->getTypeSourceInfo())
    finder.TraverseTypeLoc(written->getTypeLoc());
  if (auto *function = dyn_cast<FunctionDecl>(declaration))
    for (ParmVarDecl *parameter : function->parameters())
      finder.TraverseDecl(parameter);
  // An array may take its length from its initialiser, and a reference is bound for good.
  auto *variable = dyn_cast<VarDecl>(declaration);
  if (variable && variable->getType()->isReferenceType())
    finder.TraverseStmt(variable->getInit());
}

// A library's template cannot be declared afresh, but the user's types among its arguments can.
void use_template(UseFinder &finder, const NamedDecl *pattern,
                  const TemplateArgumentList &arguments) {
  finder.use(pattern);
  if (!finder.found.empty())
    return;
  for (const TemplateArgument &argument : arguments.asArray())
    if (argument.getKind() == TemplateArgument::Type)
      finder.use_type(argument.getAsType());
}

// A member, a specialization or a deduction guide cannot be hidden by itself. Nor is hiding enough
// for an operator that is compiled into the templates that find it through their arguments: the
// types must be declared afresh, to get new instances.
void find_owners(UseFinder &finder, const Decl *declaration, BridgeKind kind) {
  const NamedDecl *outer = outermost(declaration);
  const FunctionDecl *function = declaration->getAsFunction();
  if (const auto *record = dyn_cast_or_null<ClassTemplateSpecializationDecl>(outer))
    use_template(finder, record->getSpecializedTemplate(), record->getTemplateArgs());
  else if (outer != declaration)
    finder.use(outer);
  else if (const auto *variable = dyn_cast<VarTemplateSpecializationDecl>(declaration))
    use_template(finder, variable->getSpecializedTemplate(), variable->getTemplateArgs());
  else if (const auto *guide = dyn_cast_or_null<CXXDeductionGuideDecl>(function))
    finder.use(guide->getDeducedTemplate());
  else if (function && function->getPrimaryTemplate())
    use_template(finder, function->getPrimaryTemplate(),
                 *function->getTemplateSpecializationArgs());
  else if (function && function->isOverloadedOperator() && kind != BRIDGE_FUNCTION)
    for (const ParmVarDecl *parameter : function->parameters())
      finder.TraverseType(parameter->getType().getCanonicalType());
}

bool is_specialization(const Decl *declaration) {
  if (const auto *function = dyn_cast<FunctionDecl>(declaration))
    return function->getTemplateSpecializationKind() == TSK_ExplicitSpecialization;
  if (const auto *variable = dyn_cast<VarDecl>(declaration))
    return variable->getTemplateSpecializationKind() == TSK_ExplicitSpecialization;
  const auto *record = dyn_cast<CXXRecordDecl>(declaration);
  return record && record->getTemplateSpecializationKind() == TSK_ExplicitSpecialization;
}

// Where a definition's head ends: the text that declares it, without its body or initialiser.
SourceLocation head_end_of(Decl *declaration) {
  if (auto *record = dyn_cast<ClassTemplateSpecializationDecl>(declaration))
    return record->getTemplateArgsAsWritten() && record->isThisDeclarationADefinition()
               ? record->getTemplateArgsAsWritten()->RAngleLoc.getLocWithOffset(1)
               : SourceLocation();
  if (auto *variable = dyn_cast<VarTemplateSpecializationDecl>(declaration))
    return variable->getTemplateArgsAsWritten()
               ? variable->getTemplateArgsAsWritten()->RAngleLoc.getLocWithOffset(1)
               : SourceLocation();
  const FunctionDecl *function = declaration->getAsFunction();
  if (!function || !function->doesThisDeclarationHaveABody() || !function->getBody() ||
      (isa<CXXMethodDecl>(function) && !is_specialization(function)) ||
      isa<CXXConstructorDecl>(function))
    return {};
  return function->getBody()->getBeginLoc();
}

// Whether code can be compiled against the head alone, and the whole definition can follow it.
bool is_head_enough(const Decl *declaration) {
  const FunctionDecl *function = declaration->getAsFunction();
  if (!function)
    return !isa<VarDecl>(declaration);
  if (function->isConstexpr() || function->getDeclaredReturnType()->getContainedAutoType())
    return false;
  // A default argument may be given only once.
  for (const ParmVarDecl *parameter : function->parameters())
    if (parameter->hasDefaultArg() && !parameter->hasInheritedDefaultArg())
      return false;
  const auto *pattern = dyn_cast<TemplateDecl>(declaration);
  const TemplateParameterList *parameters = pattern ? pattern->getTemplateParameters() : nullptr;
  return !parameters || parameters->getMinRequiredArguments() == parameters->size() ||
         parameters->hasParameterPack();
}

void describe_head(Unit &unit, Decl *declaration) {
  unit.head_end = head_end_of(declaration);
  unit.has_placeholder =
      unit.head_end.isFileID() && unit.begin < unit.head_end && unit.head_end < unit.end;
  unit.can_be_declared = unit.has_placeholder && is_head_enough(declaration);
  // A specialization of a variable template cannot be declared without being defined.
  if (isa<VarDecl>(declaration))
    unit.head_suffix = " __attribute__((unavailable(\"it no longer compiles\"))) = {};";
}

void describe_function(Bridge &bridge, Unit &unit, Decl *declaration) {
  const FunctionDecl *function = declaration->getAsFunction();
  if (!function || isa<CXXMethodDecl, CXXDeductionGuideDecl>(function) || unit.is_specialization)
    return;
  unit.adl_name = g_intern_string(("?" + function->getNameAsString()).c_str());
  for (const ParmVarDecl *parameter : function->parameters())
    for (const NamedDecl *type : used_by(bridge, parameter->getType()))
      add_name(unit.adl_types, name_of(type));
  unit.was_declared = bridge.unit_of.contains(declaration->getPreviousDecl());
}

std::string summary_of(Bridge &bridge, Decl *declaration) {
  PrintingPolicy policy = bridge.ast().getPrintingPolicy();
  policy.TerseOutput = policy.PolishForDeclaration = policy.SuppressInitializers = true;
  policy.AnonymousTagLocations = false;
  std::string text;
  llvm::raw_string_ostream out(text);
  const Decl *inner = declaration->getAsFunction() ? declaration->getAsFunction() : declaration;
  if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(declaration)) {
    pattern->getTemplateParameters()->print(out, bridge.ast(), policy);
    declaration = pattern->getTemplatedDecl();
  }
  if (inner->hasAttr<CUDAGlobalAttr>())
    out << "__global__ ";
  else if (auto *constant = inner->getAttr<CUDAConstantAttr>(); constant && !constant->isImplicit())
    out << "__constant__ ";
  else if (auto *device = inner->getAttr<CUDADeviceAttr>(); device && !device->isImplicit())
    out << (inner->hasAttr<CUDAHostAttr>() ? "__host__ __device__ " : "__device__ ");
  declaration->print(out, policy);
  return StringRef(text).split('\n').first.rtrim(" {}").str();
}

bool is_definition(const Decl *declaration) {
  if (const auto *pattern = dyn_cast<TemplateDecl>(declaration);
      pattern && pattern->getTemplatedDecl())
    declaration = pattern->getTemplatedDecl();
  if (const auto *function = dyn_cast<FunctionDecl>(declaration))
    return function->isThisDeclarationADefinition();
  if (const auto *variable = dyn_cast<VarDecl>(declaration))
    return variable->isThisDeclarationADefinition();
  const auto *tag = dyn_cast<TagDecl>(declaration);
  return !tag || tag->isThisDeclarationADefinition();
}
} // namespace

void describe(Bridge &bridge, Unit &unit, Decl *declaration) {
  UseFinder finder(bridge);
  finder.TraverseDecl(declaration);
  unit.kind = kind_of(bridge, declaration, finder);
  unit.has_lambda |= finder.has_lambda;
  unit.is_definition |= is_definition(declaration);
  bool has_body = unit.kind == BRIDGE_FUNCTION || unit.kind == BRIDGE_VARIABLE;
  finder.move_into(has_body ? unit.body_uses : unit.interface_uses);
  if (auto *declarator = dyn_cast<DeclaratorDecl>(declaration))
    find_interface(finder, declarator);
  finder.move_into(unit.interface_uses);
  find_owners(finder, declaration, unit.kind);
  for (const NamedDecl *owner : finder.found)
    add_name(unit.owners, name_of(owner));
  finder.move_into(unit.interface_uses);
  unit.is_specialization |= is_specialization(declaration);
  describe_head(unit, declaration);
  describe_function(bridge, unit, declaration);
  if (isa<NamedDecl>(declaration) && !isa<UsingDirectiveDecl>(declaration))
    unit.summary_text = unit.opening + summary_of(bridge, declaration) + unit.closing;
}

std::vector<const NamedDecl *> used_by(Bridge &bridge, Decl *declaration) {
  UseFinder finder(bridge);
  finder.TraverseDecl(declaration);
  finder.found.insert_range(finder.mentioned);
  return {finder.found.begin(), finder.found.end()};
}

std::vector<const NamedDecl *> used_by(Bridge &bridge, QualType type) {
  UseFinder finder(bridge);
  finder.use_type(type);
  return {finder.found.begin(), finder.found.end()};
}
} // namespace tandem
