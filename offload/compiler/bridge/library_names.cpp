// Finds the library headers that a text takes its names from.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

namespace {
// The identifiers that are not the names of members.
llvm::SetVector<IdentifierInfo *> names_in(Bridge &bridge, const char *text) {
  llvm::SetVector<IdentifierInfo *> names;
  Lexer lexer(SourceLocation(), bridge.ast().getLangOpts(), text, text, text + strlen(text));
  Token token;
  for (bool is_member = false; lexer.LexFromRawLexer(token), token.isNot(tok::eof);
       is_member = token.isOneOf(tok::period, tok::arrow))
    if (token.is(tok::raw_identifier) && !is_member)
      names.insert(bridge.preprocessor().getIdentifierInfo(token.getRawIdentifier()));
  return names;
}

std::vector<SourceLocation> declarations_of(Bridge &bridge, IdentifierInfo *name) {
  std::vector<SourceLocation> locations;
  if (const MacroInfo *macro = bridge.preprocessor().getMacroInfo(name))
    locations.push_back(macro->getDefinitionLoc());
  for (const NamedDecl *found : bridge.ast().getTranslationUnitDecl()->lookup(name))
    for (const Decl *declaration : found->redecls())
      if (!declaration->isImplicit())
        locations.push_back(bridge.sources().getExpansionLoc(declaration->getLocation()));
  return locations;
}
} // namespace

void bridge_each_header_used(Bridge *bridge, const char *text,
                             gboolean (*visit)(const char *path, void *data), void *data) {
  SourceManager &sources = bridge->sources();
  for (IdentifierInfo *name : names_in(*bridge, text))
    for (SourceLocation at : declarations_of(*bridge, name))
      while (at.isValid() && !is_user_code(*bridge, at) &&
             !visit(sources.getFilename(at).str().c_str(), data))
        at = sources.getIncludeLoc(sources.getFileID(at));
}
