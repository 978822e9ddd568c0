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

// The lines of comment that stand by themselves just above a place.
StringRef comment_above(StringRef before) {
  // Only such things as attributes may come between.
  size_t line = before.rfind('\n') + 1;
  if (before.substr(line).find_first_of(";{},(") != StringRef::npos)
    return "";
  before = before.take_front(line);
  // A macro that stands for nothing is not a part of the declaration.
  line = before.drop_back(!before.empty()).rfind('\n') + 1;
  if (StringRef word = before.substr(line).trim(); isValidAsciiIdentifier(word))
    before = before.take_front(line);
  StringRef rest = before;
  while (!rest.empty()) {
    StringRef above = rest.drop_back();
    size_t start = above.rtrim(" \t\r").ends_with("*/") ? above.rfind("/*") : above.size();
    if (start == StringRef::npos)
      break;
    start = above.take_front(start).rfind('\n') + 1;
    StringRef text = above.substr(start).ltrim();
    if (!text.starts_with("//") && !text.starts_with("/*"))
      break;
    rest = above.take_front(start);
    if (text.starts_with("/*") && text.contains('\n'))
      break;
  }
  return before.substr(rest.size());
}

// A comment that follows the end of a declaration, on the same line.
StringRef comment_beside(StringRef after) {
  StringRef line = after.take_until([](char c) { return c == '\n'; });
  size_t start = std::min(line.find("//"), line.find("/*"));
  if (start == StringRef::npos || line.take_front(start).contains('"') ||
      line.take_front(start).count(';') > 1)
    return "";
  return line.substr(start).starts_with("//") ? line.substr(start)
                                              : after.slice(start, after.find("*/", start));
}

std::string comment_at(Bridge &bridge, SourceLocation begin, SourceLocation end) {
  SourceManager &sources = bridge.sources();
  auto [file, first] = sources.getDecomposedExpansionLoc(begin);
  auto [last_file, last] = sources.getDecomposedExpansionLoc(end);
  // The comments in Clang's CUDA headers are about their implementation, so they are not shown.
  if (sources.getBufferName(sources.getLocForStartOfFile(file)).contains("/__clang_cuda"))
    return "";
  StringRef text = sources.getBufferDataOrNone(file).value_or("");
  StringRef comment = comment_above(text.take_front(first));
  if (comment.empty() && last_file == file && !text.slice(first, last).contains('\n'))
    comment = comment_beside(text.substr(last));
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
