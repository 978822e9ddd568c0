// Finds the names that could stand at a cursor. Clang gives locals, members and keywords. It is
// slow over namespaces, so their tables, and the index of precompiled names, are read here.
#include "offload/compiler/bridge/state.h"

#include <clang/AST/DeclLookups.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Sema/CodeCompleteConsumer.h>

using namespace tandem;

namespace {
// A library's signatures must be loaded, so only a short list has them.
constexpr size_t most_detailed = 24;

struct Name {
  CompilerNameKind kind;
  CompilerOrigin origin;
  llvm::SmallSetVector<const NamedDecl *, 1> declarations;
  const DeclContext *scope = nullptr; // Where it can be looked up, if the index gave it.
};

CodeCompleteOptions without_namespaces() {
  CodeCompleteOptions options;
  options.LoadExternal = options.IncludeGlobals = options.IncludeNamespaceLevelDecls = false;
  return options;
}

// Whether the context expects an unqualified name, as opposed to a member's, for example.
bool is_unqualified(const CodeCompletionContext &context) {
  using Context = CodeCompletionContext;
  return !const_cast<Context &>(context).getCXXScopeSpecifier() &&
         llvm::is_contained({Context::CCC_TopLevel, Context::CCC_TopLevelOrExpression,
                             Context::CCC_ClassStructUnion, Context::CCC_Statement,
                             Context::CCC_Expression, Context::CCC_ParenthesizedExpression,
                             Context::CCC_Type, Context::CCC_Symbol, Context::CCC_SymbolOrNewName,
                             Context::CCC_ClassOrStructTag, Context::CCC_EnumTag,
                             Context::CCC_Recovery},
                            context.getKind());
}

bool is_in_directive(const CodeCompletionContext &context) {
  return context.getKind() == CodeCompletionContext::CCC_MacroNameUse ||
         context.getKind() == CodeCompletionContext::CCC_PreprocessorExpression;
}

class Finder : public CodeCompleteConsumer {
public:
  Finder(Bridge &owner, const BridgeCell &cell, const BridgeQuery &asked)
      : CodeCompleteConsumer(without_namespaces()), bridge(owner), query(asked),
        before_cursor(cell.text, asked.cursor),
        strings(std::make_shared<GlobalCodeCompletionAllocator>()) {}
  CodeCompletionAllocator &getAllocator() override { return strings.getAllocator(); }
  CodeCompletionTUInfo &getCodeCompletionTUInfo() override { return strings; }

  // Clang may call this during a tentative parse, and then not call it again.
  void ProcessCodeCompleteResults(Sema & /*sema*/, CodeCompletionContext context,
                                  CodeCompletionResult *results, unsigned count) override {
    // A macro that quotes its argument makes it look like a string first.
    if (is_settled || context.getKind() == CodeCompletionContext::CCC_NaturalLanguage)
      return;
    bridge.has_reached_cursor = true;
    is_settled = context.getKind() != CodeCompletionContext::CCC_Recovery;
    wants_namespace = context.getKind() == CodeCompletionContext::CCC_Namespace;
    is_anywhere = is_unqualified(context) || is_in_directive(context);
    names.clear();
    if (context.getKind() == CodeCompletionContext::CCC_IncludedFile)
      return;
    for (const CodeCompletionResult &result : ArrayRef(results, count))
      add_result(result, context);
    for (DeclContext *scope : scopes_in_sight(context))
      add_scope(scope);
    if (is_anywhere)
      add_macros();
    if (is_unqualified(context))
      add_built_in();
  }

  void report() {
    if (query.goal == COMPILER_FIND_HEADERS)
      add_headers();
    for (auto &[text, name] : names) {
      bool is_detailed = name.origin != COMPILER_FROM_LIBRARY || names.size() <= most_detailed;
      if (name.scope && is_detailed)
        for (const NamedDecl *each : name.scope->lookup(identifier(text)))
          if (is_nameable(each))
            name.declarations.insert(canonical(each));
      if (query.goal == COMPILER_FIND_DECLARATIONS)
        report_fully(text, name);
      else
        report_name(text, name, is_detailed ? detail_of(text, name) : "");
    }
  }

private:
  IdentifierInfo *identifier(StringRef text) { return &bridge.ast().Idents.get(text); }

  static const NamedDecl *canonical(const NamedDecl *declaration) {
    return cast<NamedDecl>(declaration->getUnderlyingDecl()->getCanonicalDecl());
  }

  bool matches(StringRef text) const {
    return query.goal == COMPILER_FIND_DECLARATIONS ? text == query.word
                                                    : text.starts_with(query.word);
  }

  Name *add(StringRef text, CompilerNameKind kind, CompilerOrigin origin) {
    bool is_noise = origin >= COMPILER_FROM_LANGUAGE && !*query.word &&
                    (text.starts_with("_") || (origin == COMPILER_FROM_LIBRARY && is_anywhere));
    if (!matches(text) || is_noise || text.starts_with("__tandem") ||
        (wants_namespace && kind != COMPILER_NAME_NAMESPACE))
      return nullptr;
    Name &name = names.try_emplace(text.str(), Name{kind, origin}).first->second;
    if (origin < name.origin)
      name = {kind, origin};
    return origin == name.origin || name.origin == COMPILER_FROM_USER ? &name : nullptr;
  }

  void add_declaration(const NamedDecl *declaration, StringRef text) {
    if (!matches(text) || !is_nameable(declaration))
      return;
    bool is_near = !declaration->getDeclContext()->getRedeclContext()->isFileContext() ||
                   declaration->isTemplateParameter() || isa<ParmVarDecl>(declaration);
    CompilerOrigin origin = !is_user_code(bridge, declaration->getLocation())
                                ? COMPILER_FROM_LIBRARY
                            : is_near ? COMPILER_FROM_NEARBY
                                      : COMPILER_FROM_USER;
    if (Name *name = add(text, kind_of(declaration), origin))
      name->declarations.insert(canonical(declaration));
  }

  void add_result(const CodeCompletionResult &result, const CodeCompletionContext &context) {
    bool needs_qualifier = result.Qualifier && !result.QualifierIsInformative;
    if (result.Hidden || needs_qualifier || result.Availability == CXAvailability_NotAccessible)
      return;
    if (result.Kind == CodeCompletionResult::RK_Declaration) {
      const NamedDecl *declaration = result.ShadowDecl ? result.ShadowDecl : result.Declaration;
      const auto *record = dyn_cast<CXXRecordDecl>(declaration);
      bool is_member = !context.getBaseType().isNull();
      if (declaration->getIdentifier() &&
          !(is_member && (record || result.StartsNestedNameSpecifier)))
        add_declaration(declaration, declaration->getName());
    } else if (result.Kind != CodeCompletionResult::RK_Macro && query.goal == COMPILER_FIND_NAMES &&
               context.getBaseType().isNull()) {
      add(result.getOrderedName(saved), COMPILER_NAME_KEYWORD, COMPILER_FROM_LANGUAGE);
    }
  }

  llvm::SetVector<DeclContext *> scopes_in_sight(CodeCompletionContext &context) {
    llvm::SetVector<DeclContext *> scopes;
    auto add_namespace = [&](DeclContext *scope) {
      if (scope && scope->isFileContext())
        scopes.insert(scope->getPrimaryContext());
    };
    for (DeclContext *scope : context.getVisitedContexts())
      add_namespace(scope);
    if (std::optional<const CXXScopeSpec *> qualifier = context.getCXXScopeSpecifier()) {
      add_namespace(bridge.sema().computeDeclContext(**qualifier));
      for (size_t i = 0; i < scopes.size(); i++)
        for (UsingDirectiveDecl *directive : scopes[i]->using_directives())
          add_namespace(directive->getNominatedNamespace());
    } else if (is_unqualified(context) || wants_namespace) {
      add_namespace(bridge.ast().getTranslationUnitDecl());
    }
    return scopes;
  }

  void add_scope(DeclContext *scope) {
    DeclContext::lookups_range table = scope->noload_lookups(false);
    for (auto entry = table.begin(); entry != table.end(); ++entry)
      if (const IdentifierInfo *name = entry.getLookupName().getAsIdentifierInfo();
          name && matches(name->getName()))
        for (const NamedDecl *each : *entry)
          add_declaration(each, name->getName());
    each_indexed_name(bridge, scope, query.word, [&](StringRef text, CompilerNameKind kind) {
      if (Name *name = add(text, kind, COMPILER_FROM_LIBRARY))
        name->scope = scope;
    });
  }

  void add_headers_in(const Twine &folder, char closer, CompilerOrigin origin) {
    using namespace llvm::sys;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::string name = path::filename(entry->path()).str();
      StringRef ending = path::extension(name);
      if (!matches(name) || name.front() == '.')
        continue;
      if (fs::is_directory(entry->path()))
        add(name + "/", COMPILER_NAME_HEADER, origin);
      else if (ending.empty()
                   ? origin == COMPILER_FROM_LIBRARY
                   : llvm::is_contained(
                         {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".cuh", ".cu"}, ending))
        add(name + closer, COMPILER_NAME_HEADER, origin);
    }
  }

  // Clang's own list has no .cuh files, so the parser is not asked.
  void add_headers() {
    size_t opener = before_cursor.find_last_of("<\"");
    char closer = before_cursor[opener] == '<' ? '>' : '"';
    StringRef folder = before_cursor.substr(opener + 1).drop_back(strlen(query.word));
    if (closer == '"' || folder.starts_with("/"))
      add_headers_in(folder.empty() ? "." : folder, closer, COMPILER_FROM_USER);
    if (folder.starts_with("/") ||
        (closer == '"' && folder.empty() && !*query.word && !names.empty()))
      return;
    for (const DirectoryLookup &place :
         bridge.preprocessor().getHeaderSearchInfo().search_dir_range())
      add_headers_in(place.getName() + "/" + folder, closer,
                     place.isSystemHeaderDirectory() ? COMPILER_FROM_LIBRARY : COMPILER_FROM_USER);
  }

  void add_macros() {
    Preprocessor &preprocessor = bridge.preprocessor();
    for (const auto &[name, state] : preprocessor.macros(false))
      if (matches(name->getName()) && name->hasMacroDefinition())
        add(name->getName(), COMPILER_NAME_MACRO,
            bridge.unit_of_macro.contains(preprocessor.getMacroInfo(name)) ? COMPILER_FROM_USER
                                                                           : COMPILER_FROM_LIBRARY);
    IdentifierTable &known = bridge.ast().Idents;
    each_indexed_name(bridge, nullptr, query.word, [&](StringRef text, CompilerNameKind kind) {
      auto entry = known.find(text);
      if (entry == known.end() || entry->second->isOutOfDate() ||
          entry->second->hasMacroDefinition())
        add(text, kind, COMPILER_FROM_LIBRARY);
    });
  }

  // Clang takes the start of a line for a statement's, and declares a built-in only once it is
  // used.
  void add_built_in() {
    if (bridge.in_statement && query.goal == COMPILER_FIND_NAMES)
      for (StringRef keyword : {"template", "namespace"})
        add(keyword, COMPILER_NAME_KEYWORD, COMPILER_FROM_LANGUAGE);
    StringRef barrier = "__syncthreads";
    if (Name *name = add(barrier, COMPILER_NAME_FUNCTION, COMPILER_FROM_LIBRARY))
      if (NamedDecl *declaration = bridge.sema().LookupSingleName(
              bridge.sema().TUScope, identifier(barrier), {}, Sema::LookupOrdinaryName,
              RedeclarationKind::ForVisibleRedeclaration))
        name->declarations.insert(canonical(declaration));
  }

  const MacroInfo *macro_named(StringRef text, const Name &name) {
    return name.kind == COMPILER_NAME_MACRO ? bridge.preprocessor().getMacroInfo(identifier(text))
                                            : nullptr;
  }

  std::string detail_of(StringRef text, const Name &name) {
    if (const MacroInfo *macro = macro_named(text, name))
      return signature_of(bridge, identifier(text), macro);
    // Among overloads, a plain host function has the most useful signature.
    auto plain = llvm::find_if(name.declarations, [](const NamedDecl *each) {
      return isa<FunctionDecl>(each) &&
             (each->hasAttr<CUDAHostAttr>() || !each->hasAttr<CUDADeviceAttr>());
    });
    if (plain != name.declarations.end())
      return signature_of(*plain);
    return name.declarations.empty() ? "" : signature_of(name.declarations.front());
  }

  void report_name(const std::string &text, const Name &name, const std::string &detail,
                   SourceLocation location = {}, const std::string &comment = "") {
    PresumedLoc at = bridge.sources().getPresumedLoc(location);
    std::string place =
        at.isValid() ? (Twine(at.getFilename()) + ":" + Twine(at.getLine())).str() : "";
    QueryName found = {text.c_str(),   name.kind,     name.origin,
                       detail.c_str(), place.c_str(), comment.c_str()};
    query.found(&found, query.data);
  }

  const NamedDecl *fullest(const NamedDecl *first) {
    if (const auto *tag = dyn_cast<TagDecl>(first); tag && tag->getDefinition())
      return tag->getDefinition();
    const NamedDecl *newest = first->getMostRecentDecl();
    return first->isImplicit() || is_user_code(bridge, newest->getLocation()) ? newest : first;
  }

  void report_fully(const std::string &text, const Name &name) {
    if (const MacroInfo *macro = macro_named(text, name))
      report_name(text, name, detail_of(text, name), macro->getDefinitionLoc(),
                  comment_of(bridge, macro));
    std::vector<const NamedDecl *> all(name.declarations.begin(), name.declarations.end());
    llvm::sort(all, [](auto *a, auto *b) { return a->getLocation() < b->getLocation(); });
    for (const NamedDecl *each : all) {
      const auto *alias = dyn_cast<TypedefNameDecl>(each);
      const TagDecl *aliased = alias ? alias->getUnderlyingType()->getAsTagDecl() : nullptr;
      if (aliased && name.declarations.contains(aliased->getCanonicalDecl()))
        continue;
      const NamedDecl *shown = fullest(each);
      report_name(text, name, outline_of(bridge, shown),
                  shown->isImplicit() ? SourceLocation() : shown->getLocation(),
                  comment_of(bridge, shown));
    }
  }

  Bridge &bridge;
  BridgeQuery query;
  StringRef before_cursor;
  CodeCompletionTUInfo strings;
  std::string saved;
  std::map<std::string, Name> names;
  bool is_settled = false, wants_namespace = false;
  bool is_anywhere =
      false; // Any name could stand here, so a library's are offered only once begun.
};
} // namespace

void bridge_begin_query(Bridge *bridge, const BridgeCell *cell, const BridgeQuery *query) {
  bridge->instance->setCodeCompletionConsumer(new Finder(*bridge, *cell, *query));
  bridge->sema().CodeCompletion().CodeCompleter = &bridge->instance->getCodeCompletionConsumer();
  bridge->sema().DisableTypoCorrection = true;
  bridge->parser->SkipFunctionBodies = true;
  bridge->instance->getDiagnostics().setIgnoreAllWarnings(true);
  bridge->instance->getDiagnostics().setFatalsAsError(true);
  if (query->goal == COMPILER_FIND_HEADERS)
    bridge->has_reached_cursor = true;
  else
    begin_cell(*bridge, *cell, query->cursor);
}

void bridge_end_query(Bridge *bridge) {
  flush_diagnostics(bridge->reporter);
  static_cast<Finder &>(bridge->instance->getCodeCompletionConsumer()).report();
}
