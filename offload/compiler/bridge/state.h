// The bridge's private header. Its files are built with -fno-access-control, since driving Clang's
// parser one statement at a time needs private members.
#pragma once
#include "offload/compiler/bridge/bridge.h"
#include "offload/compiler/bridge/clang.h"
#include "offload/compiler/code.h"

namespace tandem {
using namespace clang;

struct Extent {
  SourceLocation begin, end; // In a file; end is past the last character.
};

// A stretch of source text, and literal text to follow it.
struct Segment {
  Extent extent;
  std::string suffix;
};

// Text that takes the place of stretches of source, by where each begins.
using Edits = std::map<SourceLocation, Segment>;
using MacroMeanings = llvm::MapVector<IdentifierInfo *, MacroInfo *>;
using MacroState = std::vector<std::pair<IdentifierInfo *, MacroInfo *>>;

struct Unit : BridgeUnit {
  Unit();
  ~Unit();
  Unit(const Unit &) = delete;

  std::string id_text, place_text, summary_text, source_text;
  std::string opening, text, closing; // Its namespaces, its own text, and their ends.
  SourceLocation begin, end;
  SourceLocation origin;   // Where it was first parsed.
  SourceLocation head_end; // Where a declaration of it would end.
  const char *head_suffix = ";";
  std::vector<Segment> segments; // What its text is made of.
  Edits edits, portable_edits;
  unsigned cell = 0;
  std::vector<NamedDecl *> entities;
  MacroMeanings macros; // These keep their meanings, until defined again.
  MacroMeanings tested; // These follow what later cells define and undefine.
  // The functions generated from it, by stable name, and whether each is a member of a class.
  llvm::StringMap<bool> symbols;
  bool has_lambda = false, is_hidden = false, was_replayed = false, is_broken = false;
};

struct MacroUse {
  SourceLocation location;
  IdentifierInfo *name;
  MacroInfo *macro; // NULL where a conditional found none.
  bool is_test;
};

// Keeps name lookup from finding some declarations, for as long as it lives.
class LookupMask {
public:
  LookupMask() = default;
  LookupMask(const LookupMask &) = delete;
  ~LookupMask();
  // If the unit is hidden in the meantime, the declaration is not restored.
  void add(Decl *declaration, const Unit *unit = nullptr);
  bool empty() const { return masked.empty(); }

private:
  std::vector<std::tuple<Decl *, unsigned, const Unit *>> masked;
};

// Lets the parser read other text between two declarations, and then carry on where it was.
class Insertion {
public:
  Insertion(Bridge &owner, const MacroState &macros, const std::string &text, StringRef directory);
  Insertion(const Insertion &) = delete;
  ~Insertion();

  FileID file;

private:
  Bridge &bridge;
  Token resume;
  std::vector<MacroInfo *> in_progress;
  MacroState installed, outer;
};

struct Step {
  CompilerStepKind kind;
  std::string function, variable, replaces;
  unsigned line;
};

// A variable of this cell that took the place of another.
struct Replacement {
  const VarDecl *variable;
  std::string symbol; // The symbol of the variable that it replaced.
  bool is_reset;      // It was replaced by a replay, not by the user.
};

// A `[=]` lambda outside any function. Its state and scope last only while it is being parsed.
struct CopyingLambda {
  sema::LambdaScopeInfo *state;
  Scope *scope;
  std::vector<const IdentifierInfo *> listed; // The names in its capture list.
  std::optional<size_t> spelling;             // Its index in Bridge::captures.
};

struct Header {
  OptionalFileEntryRef file;
  std::string stamp;
  std::set<const FileEntry *> includers;
};

// Holds back what Sema hands to its consumer until the whole cell has been parsed, because
// redefinitions get their linker names only after Sema has seen them.
class Deferrer : public ASTConsumer {
public:
  Deferrer(Bridge &owner, std::unique_ptr<CodeGenerator> target);
  void Initialize(ASTContext &context) override;
  bool HandleTopLevelDecl(DeclGroupRef group) override;
  void HandleInlineFunctionDefinition(FunctionDecl *function) override;
  void HandleTagDeclDefinition(TagDecl *tag) override;
  void HandleTagDeclRequiredDefinition(const TagDecl *tag) override;
  void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override;
  void HandleVTable(CXXRecordDecl *record) override;
  void defer(std::function<void()> work);
  // Hands everything over, and from then on passes calls straight through.
  void flush();

  Bridge &bridge;
  std::unique_ptr<CodeGenerator> generator;
  std::vector<std::function<void()>> queue;
  std::vector<FunctionDecl *> functions; // Defined in this cell.
  bool is_flushing = false;
};

class Reporter;
struct NvccState;
} // namespace tandem

struct Bridge {
  BridgeListener listener;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<clang::CompilerInstance> instance;
  std::unique_ptr<clang::FrontendAction> action;
  std::unique_ptr<clang::Parser> parser;
  std::unique_ptr<clang::MangleContext> mangler;
  tandem::Deferrer *deferrer = nullptr;
  tandem::Reporter *reporter = nullptr;
  std::shared_ptr<tandem::NvccState> nvcc;
  bool is_file = false, is_relocatable = false, is_for_nvrtc = false; // From bridge_expect_file.

  // The cell being parsed.
  unsigned cell = 0;
  clang::FileID cell_file;
  tandem::Unit *replaying = nullptr;
  unsigned line = 0; // In the cell itself, of what is being parsed.
  bool defines_main = false, in_statement = false, has_reached_cursor = false;
  // This cell's capture lists that are not valid C++ as written, each with its valid spelling.
  std::vector<std::pair<clang::SourceRange, std::string>> captures;
  std::map<const clang::DeclContext *, tandem::CopyingLambda> copying_lambdas; // By call operator.
  CompilerSyntax syntax = {};
  clang::SourceLocation item; // Where the declaration or statement that is being parsed begins.
  llvm::StringMap<unsigned> counts; // Tells apart names made up in this cell.
  std::vector<tandem::Step> steps;
  std::vector<tandem::Replacement> replacements;
  std::vector<tandem::Unit *> outdated;
  std::vector<tandem::MacroUse> macro_uses;
  std::vector<clang::IdentifierInfo *> undefined; // Seen by the lexer, not yet reported.
  std::vector<tandem::Extent> conditionals;       // The same.
  // The namespaces and linkage specifications that have been parsed since conditionals was empty.
  std::vector<std::tuple<clang::SourceRange, std::string, std::string>> blocks;
  std::vector<clang::VarDecl *> block_externs;
  clang::SourceLocation position;   // Of the top-level declaration being parsed, or the next.
  size_t first_unit = 0;            // In units.
  unsigned text_offset = 0;         // Of the cell's own text in cell_file.
  bool only_declares = false;       // What is being replayed has no body.
  tandem::Unit *reopened = nullptr; // The conditional that is being read again.
  std::unique_ptr<tandem::Insertion> reopened_text;
  std::vector<tandem::Unit *> directives; // Seen by the lexer, not yet reported.

  // All cells.
  std::vector<std::unique_ptr<tandem::Unit>> units;
  std::multimap<clang::SourceLocation, tandem::Unit *> unit_at;
  llvm::DenseMap<const clang::Decl *, tandem::Unit *> unit_of;
  llvm::DenseMap<const clang::MacroInfo *, tandem::Unit *> unit_of_macro;
  llvm::DenseMap<const clang::MacroInfo *, clang::MacroInfo *> macro_successor;
  llvm::StringMap<clang::NamedDecl *> hidden; // The newest hidden declaration, by identity.
  llvm::StringSet<> hidden_names;
  // Successors whose symbol takes no tag, and which the generator takes for their predecessors.
  llvm::StringMap<const clang::Decl *> unmangled;
  llvm::StringMap<llvm::StringMap<std::string>> versions; // Identity, then shape, to a tag.
  llvm::StringSet<> generated, generated_raw;             // Symbols, with and without tags.
  std::vector<clang::Sema::PendingImplicitInstantiation> undefined_templates;
  std::map<const clang::FileEntry *, tandem::Header> headers;
  std::map<clang::SourceLocation, clang::SourceLocation> skipped; // By conditionals: end to begin.
  // Where each reread #if group was written.
  llvm::DenseMap<clang::FileID, clang::SourceLocation> reopened_at;
  // Where the user's global variables, enumerators and types are named.
  std::map<clang::SourceLocation, clang::IdentifierInfo *> global_mentions;

  clang::Sema &sema() { return instance->getSema(); }
  clang::ASTContext &ast() { return instance->getASTContext(); }
  clang::Preprocessor &preprocessor() { return instance->getPreprocessor(); }
  clang::SourceManager &sources() { return instance->getSourceManager(); }
  bool is_device() { return instance->getLangOpts().CUDAIsDevice; }
};

namespace tandem {
// diagnostics.cpp
Reporter *attach_reporter(CompilerInstance &instance, const BridgeListener &listener,
                          Bridge *bridge);
DiagnosticConsumer *new_reporter(const BridgeListener &listener);
void flush_diagnostics(Reporter *reporter);
void report_error(Bridge &bridge, SourceLocation location, StringRef message);

// parser.cpp
void begin_cell(Bridge &bridge, const BridgeCell &cell, std::optional<unsigned> cursor);
// A unit's text as the parser is given it again: in its namespaces, and at its line and column.
std::string placed_text(Bridge &bridge, const Unit &unit, StringRef text);
// The bridge of a Sema that parses cells, or NULL for one that precompiles.
Bridge *bridge_of(Sema &sema);

// diagnostics.cpp
Bridge *bridge_of(const ASTContext &context);

// alignment.cpp
void promise_alignment(const FunctionDecl *function);

// functions.cpp
// Turns the functions that were not generated again into proper declarations.
void declare_earlier_functions(llvm::Module &module);

// blocks.cpp
// The text that opens a namespace or a linkage specification, and the text that closes it.
std::pair<std::string, std::string> block_text(const Decl *block);

// text.cpp
std::string text_of(Bridge &bridge, const Unit &unit, const Edits &edits, bool only_declares);
// Brings a unit's text and source up to date with its segments and edits.
void update_text(Bridge &bridge, Unit &unit);
void note_captures(Bridge &bridge, Unit &unit);
// Lexes source text with no preprocessing, until visit returns false.
void each_raw_token(Bridge &bridge, Extent extent, llvm::function_ref<bool(const Token &)> visit);

// syntax.cpp: fills in Bridge::syntax.
// Comes before each declaration or statement of the cell. FALSE, with an error, at a command.
bool begin_item(Bridge &bridge);
void note_error(Bridge &bridge, unsigned diagnostic);

// names.cpp
void append_name_index(CompilerInstance &instance, SmallVectorImpl<char> &file);
// The precompiled names of a namespace, or with NULL the macros, that start in this way.
void each_indexed_name(Bridge &bridge, const DeclContext *scope, StringRef start,
                       llvm::function_ref<void(StringRef, CompilerNameKind)> visit);

// explain.cpp
bool is_nameable(const NamedDecl *declaration);
CompilerNameKind kind_of(const NamedDecl *declaration);
std::string signature_of(const NamedDecl *declaration);
std::string signature_of(Bridge &bridge, const IdentifierInfo *name, const MacroInfo *macro);
// The signature, with a type's public members.
std::string outline_of(Bridge &bridge, const NamedDecl *declaration);
std::string comment_of(Bridge &bridge, const NamedDecl *declaration);
std::string comment_of(Bridge &bridge, const MacroInfo *macro);

// statement.cpp
bool starts_statement(Bridge &bridge);
void parse_statement(Bridge &bridge);

// units.cpp
bool is_user_code(Bridge &bridge, SourceLocation location);
Unit &new_unit(Bridge &bridge, BridgeKind kind, SourceLocation begin, SourceLocation end);
void report_unit(Bridge &bridge, Unit &unit);
void record_declarations(Bridge &bridge, Decl *first, const std::string &opening,
                         const std::string &closing);
Unit *unit_at(Bridge &bridge, SourceLocation location);
Unit *unit_holding(Bridge &bridge, const Decl *declaration);
void add_name(GPtrArray *names, StringRef name);

// extent.cpp
Extent extent_of(Bridge &bridge, Decl *declaration);
SourceLocation declarator_begin(Bridge &bridge, DeclaratorDecl *declaration);
StringRef text_between(Bridge &bridge, SourceLocation begin, SourceLocation end);

// uses.cpp
std::string name_of(const NamedDecl *declaration);
const NamedDecl *outermost(const Decl *declaration);
void describe(Bridge &bridge, Unit &unit, Decl *declaration);
std::vector<const NamedDecl *> used_by(Bridge &bridge, Decl *declaration);
std::vector<const NamedDecl *> used_by(Bridge &bridge, QualType type);

// hiding.cpp
// Masks those of the units whose names the replayed one could find.
void mask_unseen(Bridge &bridge, const Unit &replayed, GPtrArray *unseen, LookupMask &mask);
void forget_block_externs(Bridge &bridge);

// parts.cpp
// The part of a unit that is declared at a location, for bridge_detach, or "".
std::string part_at(const Unit &unit, SourceLocation location);

// conflicts.cpp
void report_conflict(Bridge &bridge, NamedDecl *entity);
bool follows_instance(Bridge &bridge, Decl *declaration);

// shadowing.cpp
// Whether a library declares this name too, where global code would find it.
bool is_library_name(Bridge &bridge, IdentifierInfo *name);
// Whether a global variable's plain name would be the symbol of something in a library.
bool takes_library_symbol(Bridge &bridge, const VarDecl *variable);

// array_bounds.cpp
void report_array_bounds(Bridge &bridge, Declarator &declarator);

// conditionals.cpp
void track_conditionals(Bridge &bridge);
// Leaves the conditionals in this text to the declaration or statement that it is, and widens it to
// hold all of each.
Extent claim_conditionals(Bridge &bridge, Extent extent);
void report_conditionals(Bridge &bridge);

// successors.cpp
NamedDecl *pattern_of(NamedDecl *entity);
// A key that is equal for declarations of the same entity: the name, and for a function its
// parameters.
std::string identity_of(NamedDecl *entity);
std::string target_of(const FunctionDecl *function);
void each_member(Decl *declaration, const std::function<void(NamedDecl *)> &visit);
void assign_linker_name(Bridge &bridge, Unit &unit, NamedDecl *entity);
std::string stable_name(StringRef symbol, const Decl *declaration);
// Whether the user gave the variable a device attribute. Clang adds an implicit one to every
// constant.
bool is_on_device(const VarDecl *variable);
void suppress_initializer(VarDecl *variable);

// macros.cpp
void track_macros(Bridge &bridge);
void report_directives(Bridge &bridge);
void note_macro_test(Bridge &bridge, SourceLocation location, IdentifierInfo *name);
// Gives a unit the macros that were used or tested in its text.
void add_macros(Bridge &bridge, Unit &unit);
// Makes a tested macro keep, for this unit, the meaning that it had.
void pin_macro(Unit &unit, IdentifierInfo *name);
// Pins the macros that this cell changed after one of its own units had tested them.
void pin_changed_macros(Bridge &bridge);
MacroState macros_for(Bridge &bridge, const Unit &unit);
// Returns the meanings that it changed.
MacroState install_macros(Bridge &bridge, const MacroState &state);

// headers.cpp
void track_headers(Bridge &bridge);
void forget_changed_headers(Bridge &bridge);
void forget_header(Bridge &bridge, const FileEntry *entry);

// library_macros.cpp
void remove_library_macros(Preprocessor &preprocessor);

// files.cpp
void define_nvcc_macros(Bridge &bridge);
void finish_file_symbols(llvm::Module &module, const llvm::StringMap<const Decl *> &declarations);

// generate.cpp
// Takes the steps and the device symbols out of a generated module, and encodes a CompiledCell.
GVariant *encode_module(Bridge &bridge, llvm::Module &module,
                        const llvm::StringMap<const Decl *> &declarations);

// symbols.cpp
void finish_symbols(Bridge &bridge, llvm::Module &module,
                    const llvm::StringMap<const Decl *> &declarations);
} // namespace tandem
