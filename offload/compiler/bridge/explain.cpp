// Describes a declaration or a macro for help and completion: its kind, signature and comment.
#include "offload/compiler/bridge/state.h"

namespace tandem {
namespace {
constexpr size_t longest_value = 60;

PrintingPolicy policy_for(const Decl *declaration) {
  PrintingPolicy policy = declaration->getASTContext().getPrintingPolicy();
  policy.TerseOutput = policy.PolishForDeclaration = policy.SuppressUnwrittenScope = true;
  policy.AnonymousTagLocations = false;
  return policy;
}

const NamedDecl *pattern_of(const NamedDecl *declaration) {
  declaration = declaration->getUnderlyingDecl();
  const auto *pattern = dyn_cast<TemplateDecl>(declaration);
  return pattern && pattern->getTemplatedDecl() ? pattern->getTemplatedDecl() : declaration;
}

template <class Attribute> void add_if_written(std::string &text, const Decl *on, StringRef word) {
  if (const auto *attribute = on->getAttr<Attribute>(); attribute && !attribute->isImplicit())
    text += word;
}

std::string spaces_of(const Decl *declaration) {
  std::string text;
  add_if_written<CUDAGlobalAttr>(text, declaration, "__global__ ");
  if (declaration->hasAttr<CUDADeviceAttr>())
    add_if_written<CUDAHostAttr>(text, declaration, "__host__ ");
  add_if_written<CUDADeviceAttr>(text, declaration, "__device__ ");
  add_if_written<CUDAConstantAttr>(text, declaration, "__constant__ ");
  add_if_written<CUDASharedAttr>(text, declaration, "__shared__ ");
  return text;
}

std::string printed(const Decl *declaration, const PrintingPolicy &policy) {
  std::string text;
  llvm::raw_string_ostream out(text);
  declaration->print(out, policy);
  bool is_member = declaration->getDeclContext()->isRecord();
  StringRef plain = StringRef(text).rtrim("{} \n");
  while (plain.consume_front("extern ") || plain.consume_front("\"C\" ") ||
         plain.consume_front("inline ") || (!is_member && plain.consume_front("static "))) {
  }
  plain.consume_back(" noexcept(true)");
  return plain.str();
}

// Visits each token and comment of a text from an offset on, with its spelling and the space before
// it, until visit returns false.
void each_token(Bridge &bridge, StringRef text, size_t offset,
                llvm::function_ref<bool(const Token &, StringRef, StringRef)> visit) {
  Lexer lexer(SourceLocation(), bridge.ast().getLangOpts(), text.begin(), text.begin() + offset,
              text.end());
  lexer.SetCommentRetentionState(true);
  Token token;
  for (const char *previous = text.begin() + offset;; previous = lexer.getBufferLocation()) {
    lexer.LexFromRawLexer(token);
    StringRef spelling(lexer.getBufferLocation() - token.getLength(), token.getLength());
    if (token.is(tok::eof) ||
        !visit(token, spelling, {previous, size_t(spelling.begin() - previous)}))
      return;
  }
}

// The comments on lines of their own just above an offset. Words such as attributes, and macros
// that expand to nothing, may stand between.
StringRef comment_above(Bridge &bridge, StringRef text, size_t offset) {
  StringRef found;
  bool follows_code = false;
  each_token(bridge, text, 0, [&](const Token &token, StringRef spelling, StringRef space) {
    if (space.count('\n') > 1)
      found = "";
    if (spelling.begin() >= text.begin() + offset)
      return false;
    if (token.isNot(tok::comment)) {
      if (token.isOneOf(tok::semi, tok::l_brace, tok::r_brace, tok::comma, tok::l_paren, tok::hash))
        found = "";
      follows_code = true;
    } else if (follows_code && !space.contains('\n')) {
      found = "";
    } else {
      bool extends = !found.empty() && !follows_code && !spelling.contains('\n');
      found = extends ? StringRef(found.begin(), spelling.end() - found.begin()) : spelling;
      follows_code = false;
    }
    return true;
  });
  return found;
}

// A comment that follows the end of a declaration, on the same line and before the next one ends.
StringRef comment_beside(Bridge &bridge, StringRef text, size_t offset) {
  StringRef found;
  int semicolons = 0;
  each_token(bridge, text, offset, [&](const Token &token, StringRef spelling, StringRef space) {
    semicolons += token.is(tok::semi);
    if (space.contains('\n') || semicolons > 1)
      return false;
    if (token.is(tok::comment))
      found = spelling;
    return found.empty();
  });
  return found;
}

std::string comment_at(Bridge &bridge, SourceLocation begin, SourceLocation end) {
  SourceManager &sources = bridge.sources();
  auto [file, first] = sources.getDecomposedExpansionLoc(begin);
  auto [last_file, last] = sources.getDecomposedExpansionLoc(end);
  // The comments in Clang's CUDA headers are about their implementation, so they are not shown.
  if (sources.getBufferName(sources.getLocForStartOfFile(file)).contains("/__clang_cuda"))
    return "";
  StringRef text = sources.getBufferDataOrNone(file).value_or("");
  if (text.empty())
    return "";
  StringRef comment = comment_above(bridge, text, first);
  if (comment.empty() && last_file == file && !text.slice(first, last).contains('\n'))
    comment = comment_beside(bridge, text, last);
  return comment.str();
}

std::string own_comment(Bridge &bridge, const Decl *declaration) {
  const TemplateDecl *pattern = declaration->getDescribedTemplate();
  SourceLocation begin = (pattern ? pattern : declaration)->getBeginLoc();
  for (const Attr *attribute : declaration->attrs())
    if (!attribute->isInherited() && attribute->getLocation().isValid())
      begin = std::min(bridge.sources().getExpansionLoc(begin),
                       bridge.sources().getExpansionLoc(attribute->getLocation()));
  std::string comment = comment_at(bridge, begin, declaration->getEndLoc());
  // A replay has the text of the declaration alone.
  for (const Unit *unit = bridge.unit_of.lookup(pattern ? pattern : declaration);
       comment.empty() && unit && unit->predecessor;) {
    unit = static_cast<const Unit *>(unit->predecessor);
    if (!unit->was_replayed)
      break;
    comment = comment_at(bridge, unit->begin, unit->end);
  }
  return comment;
}
} // namespace

bool is_nameable(const NamedDecl *declaration) {
  return declaration->getIdentifier() && !declaration->isInvalidDecl() &&
         declaration->isInIdentifierNamespace(Decl::IDNS_Ordinary | Decl::IDNS_Tag |
                                              Decl::IDNS_Namespace | Decl::IDNS_Member) &&
         !isa<UnresolvedUsingIfExistsDecl>(declaration->getUnderlyingDecl());
}

CompilerNameKind kind_of(const NamedDecl *declaration) {
  declaration = pattern_of(declaration);
  if (isa<FunctionDecl>(declaration))
    return declaration->hasAttr<CUDAGlobalAttr>() ? COMPILER_NAME_KERNEL : COMPILER_NAME_FUNCTION;
  if (isa<NamespaceDecl, NamespaceAliasDecl>(declaration))
    return COMPILER_NAME_NAMESPACE;
  if (isa<FieldDecl, IndirectFieldDecl, MSPropertyDecl>(declaration))
    return COMPILER_NAME_FIELD;
  if (isa<EnumConstantDecl, NonTypeTemplateParmDecl>(declaration))
    return COMPILER_NAME_CONSTANT;
  return isa<ValueDecl>(declaration) ? COMPILER_NAME_VARIABLE : COMPILER_NAME_TYPE;
}

std::string signature_of(const NamedDecl *declaration) {
  const NamedDecl *inner = pattern_of(declaration);
  PrintingPolicy policy = policy_for(declaration);
  std::string text;
  llvm::raw_string_ostream out(text);
  if (const TemplateParameterList *parameters = inner->getDescribedTemplateParams())
    parameters->print(out, inner->getASTContext(), policy);
  out << spaces_of(inner);
  const auto *value = dyn_cast<ValueDecl>(inner);
  if (!value || isa<FunctionDecl>(value))
    return text + printed(inner, policy);

  // The deduced type is printed, since `auto` would tell the reader nothing.
  value->getType().print(out, policy, value->getName());
  std::string constant;
  const auto *variable = dyn_cast<VarDecl>(value);
  if (const auto *enumerator = dyn_cast<EnumConstantDecl>(value))
    constant = toString(enumerator->getInitVal(), 10);
  else if (variable && variable->getEvaluatedValue() && variable->getType().isConstQualified() &&
           variable->getType()->isArithmeticType())
    constant = variable->getEvaluatedValue()->getAsString(value->getASTContext(), value->getType());
  return constant.empty() || constant.size() > longest_value ? text : text + " = " + constant;
}

std::string outline_of(Bridge &bridge, const NamedDecl *declaration) {
  const auto *tag = dyn_cast<TagDecl>(pattern_of(declaration));
  tag = tag ? tag->getDefinition() : nullptr;
  if (!tag)
    return signature_of(declaration);
  bool is_users = is_user_code(bridge, tag->getLocation());
  std::string members;
  for (const Decl *each : tag->decls()) {
    const auto *member = dyn_cast<NamedDecl>(each);
    bool is_data = isa<FieldDecl, EnumConstantDecl>(each);
    if (!member || member->isImplicit() || member->getNameAsString().empty() ||
        member->getAccess() == AS_private || member->getAccess() == AS_protected ||
        !(is_users || is_data))
      continue;
    const auto *enumerator = dyn_cast<EnumConstantDecl>(member);
    members += enumerator ? "\n  " + member->getNameAsString() + " = " +
                                toString(enumerator->getInitVal(), 10) + ","
                          : "\n  " + signature_of(member) + ";";
  }
  return signature_of(declaration) + (members.empty() ? "" : " {" + members + "\n}");
}

std::string comment_of(Bridge &bridge, const NamedDecl *declaration) {
  const Decl *written = pattern_of(declaration);
  if (const auto *function = dyn_cast<FunctionDecl>(written))
    if (const FunctionDecl *pattern = function->getTemplateInstantiationPattern(false))
      written = pattern;
  for (const Decl *each : written->redecls())
    if (std::string comment = each->isImplicit() ? "" : own_comment(bridge, each); !comment.empty())
      return comment;
  return "";
}

std::string signature_of(Bridge &bridge, const IdentifierInfo *name, const MacroInfo *macro) {
  std::string text = "#define " + name->getName().str();
  if (macro->isFunctionLike()) {
    llvm::ListSeparator comma;
    text += "(";
    for (const IdentifierInfo *parameter : macro->params())
      text += (StringRef(comma) + (parameter->isStr("__VA_ARGS__") ? "..." : parameter->getName()))
                  .str();
    text += ")";
  }
  for (const Token &token : macro->tokens())
    text += (token.hasLeadingSpace() || &token == macro->tokens_begin() ? " " : "") +
            bridge.preprocessor().getSpelling(token);
  return text;
}

std::string comment_of(Bridge &bridge, const MacroInfo *macro) {
  return macro->getDefinitionLoc().isValid()
             ? comment_at(bridge, macro->getDefinitionLoc(), macro->getDefinitionEndLoc())
             : "";
}
} // namespace tandem
