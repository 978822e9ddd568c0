// Gathers each of Clang's diagnostics with its notes, and finds the unit that it collides with.
#include "offload/compiler/bridge/state.h"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/TextDiagnostic.h>

namespace tandem {
namespace {
// Leaves out the empty file that every cell is included from.
class Renderer : public TextDiagnostic {
public:
  using TextDiagnostic::TextDiagnostic;
  void emitIncludeLocation(FullSourceLoc location, PresumedLoc presumed) override {
    if (presumed.isValid() && location.getFileID() != location.getManager().getMainFileID())
      TextDiagnostic::emitIncludeLocation(location, presumed);
  }
};

bool points_at_earlier_declaration(unsigned note) {
  return llvm::is_contained<unsigned>(
      {diag::note_previous_definition, diag::note_previous_declaration,
       diag::note_previous_declaration_as, diag::note_previous_use,
       diag::note_template_prev_declaration, diag::note_template_nontype_parm_prev_declaration,
       diag::note_template_param_prev_default_arg, diag::note_prev_partial_spec_here,
       diag::note_var_prev_partial_spec_here, diag::note_previous_namespace_alias,
       diag::note_using_decl_conflict, diag::note_use_ifdef_guards,
       diag::note_extern_c_global_conflict, diag::note_previous_attribute, diag::note_using_decl},
      note);
}
} // namespace

class Reporter : public DiagnosticConsumer {
public:
  Reporter(const BridgeListener &to, Bridge *owner) : listener(to), bridge(owner) {}
  ~Reporter() override { flush(); }

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &info) override {
    DiagnosticConsumer::HandleDiagnostic(level, info);
    SmallString<128> words;
    info.FormatDiagnostic(words);
    if (level != DiagnosticsEngine::Note)
      begin(level, info, words);
    else if (bridge && (points_at_earlier_declaration(info.getID()) ||
                        id == diag::err_tag_definition_of_typedef))
      note_conflict(info.getLocation());
    render(level, info, words);
  }

  void flush() {
    bool follows_instance = id == diag::err_specialization_after_instantiation ||
                            id == diag::err_explicit_instantiation_duplicate;
    BridgeDiagnostic diagnostic = {is_error,         key.c_str(),
                                   message.c_str(),  text.c_str(),
                                   conflict,         conflict_part.c_str(),
                                   follows_instance, missing.empty() ? nullptr : missing.c_str()};
    if (!text.empty() && !is_dropped)
      listener.diagnosed(&diagnostic, listener.data);
    text.clear();
  }

private:
  void begin(DiagnosticsEngine::Level level, const Diagnostic &info, StringRef words) {
    flush();
    id = info.getID();
    is_error = level >= DiagnosticsEngine::Error;
    if (is_error && bridge)
      note_error(*bridge, id);
    // At a prompt, `x;` is the way to evaluate x without printing it, so it gets no warning.
    is_dropped = id == diag::warn_unused_expr && bridge && bridge->in_statement;
    conflict = nullptr;
    message = words.str();
    missing = id == diag::err_pp_file_not_found ? info.getArgStdStr(0) : "";
    key = message;
    if (info.hasSourceManager() && info.getLocation().isValid()) {
      const SourceManager &sources = info.getSourceManager();
      key = sources.getFileLoc(info.getLocation()).printToString(sources) + std::to_string(id);
    }
  }

  void note_conflict(SourceLocation location) {
    Unit *unit = unit_at(*bridge, location);
    if (!unit)
      return;
    if (id == diag::ext_pp_macro_redef)
      is_dropped = unit->cell != bridge->cell;
    else if (is_error)
      std::tie(conflict, conflict_part) = std::pair(unit, part_at(*unit, location));
  }

  void render(DiagnosticsEngine::Level level, const Diagnostic &info, StringRef words) {
    llvm::raw_string_ostream out(text);
    if (!info.hasSourceManager() || info.getLocation().isInvalid()) {
      TextDiagnostic::printDiagnosticLevel(out, level, false);
      out << words << "\n";
      return;
    }
    Renderer(out, language, info.getDiags()->getDiagnosticOptions())
        .emitDiagnostic(FullSourceLoc(info.getLocation(), info.getSourceManager()), level, words,
                        info.getRanges(), info.getFixItHints());
  }

  void BeginSourceFile(const LangOptions &options, const Preprocessor * /*unused*/) override {
    language = options;
  }

  BridgeListener listener;
  Bridge *bridge;
  LangOptions language;
  unsigned id = 0;
  bool is_error = false, is_dropped = false;
  Unit *conflict = nullptr;
  std::string key, message, text, missing, conflict_part;
};

DiagnosticConsumer *new_reporter(const BridgeListener &listener) {
  return new Reporter(listener, nullptr);
}

Reporter *attach_reporter(CompilerInstance &instance, const BridgeListener &listener,
                          Bridge *bridge) {
  auto *reporter = new Reporter(listener, bridge);
  instance.createDiagnostics(reporter);
  return reporter;
}

void flush_diagnostics(Reporter *reporter) { reporter->flush(); }

void report_error(Bridge &bridge, SourceLocation location, StringRef message) {
  DiagnosticsEngine &engine = bridge.instance->getDiagnostics();
  engine.Report(location, engine.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << message;
}
} // namespace tandem

Bridge *tandem::bridge_of(const ASTContext &context) {
  return static_cast<Reporter *>(context.getDiagnostics().getClient())->bridge;
}
