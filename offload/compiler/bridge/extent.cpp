// Where a declaration's text begins and ends. Clang's own range leaves out some attributes.
#include "offload/compiler/bridge/state.h"

namespace tandem {
namespace {
void cover(SourceManager &sources, CharSourceRange &range, SourceRange part) {
  if (part.isInvalid())
    return;
  CharSourceRange more = sources.getExpansionRange(part);
  if (sources.getFileID(more.getBegin()) != sources.getFileID(range.getBegin()))
    return;
  range.setBegin(std::min(range.getBegin(), more.getBegin()));
  if (sources.getFileID(more.getEnd()) == sources.getFileID(range.getBegin()))
    range.setEnd(std::max(range.getEnd(), more.getEnd()));
}

// An attribute's range is what stands inside its brackets.
SourceLocation before_brackets(SourceManager &sources, SourceLocation location) {
  auto [file, offset] = sources.getDecomposedLoc(location);
  StringRef before = sources.getBufferData(file).take_front(offset).rtrim();
  if (!before.consume_back("[[") && !before.consume_back("__attribute__(("))
    return location;
  return sources.getComposedLoc(file, before.size());
}

SourceLocation after_brackets(SourceManager &sources, SourceLocation location) {
  auto [file, offset] = sources.getDecomposedLoc(location);
  StringRef text = sources.getBufferData(file), after = text.drop_front(offset).ltrim();
  if (!after.consume_front("]]") && !after.consume_front("))"))
    return location;
  return sources.getComposedLoc(file, text.size() - after.size());
}
} // namespace

Extent extent_of(Bridge &bridge, Decl *declaration) {
  SourceManager &sources = bridge.sources();
  CharSourceRange range = sources.getExpansionRange(declaration->getLocation());
  cover(sources, range, declaration->getSourceRange());
  if (auto *pattern = dyn_cast<TemplateDecl>(declaration); pattern && pattern->getTemplatedDecl())
    declaration = pattern->getTemplatedDecl();
  if (Stmt *body = declaration->getBody(); body && declaration->isImplicit())
    cover(sources, range, body->getSourceRange());
  for (const Attr *attribute : declaration->attrs())
    if (!attribute->isInherited() && !attribute->isImplicit())
      cover(sources, range, attribute->getRange());
  SourceLocation end =
      Lexer::getLocForEndOfToken(range.getEnd(), 0, sources, bridge.ast().getLangOpts());
  return {before_brackets(sources, range.getBegin()), after_brackets(sources, end)};
}

SourceLocation declarator_begin(Bridge &bridge, DeclaratorDecl *declaration) {
  SourceLocation begin = declaration->getQualifierLoc()
                             ? declaration->getQualifierLoc().getBeginLoc()
                             : declaration->getLocation();
  TypeSourceInfo *written = declaration->getTypeSourceInfo();
  for (TypeLoc part = written ? written->getTypeLoc() : TypeLoc(); part;
       part = part.getNextTypeLoc())
    if (part.getAs<PointerTypeLoc>() || part.getAs<ReferenceTypeLoc>() ||
        part.getAs<ParenTypeLoc>() || part.getAs<MemberPointerTypeLoc>())
      begin = std::min(begin, part.getLocalSourceRange().getBegin());
  return bridge.sources().getExpansionLoc(begin);
}

StringRef text_between(Bridge &bridge, SourceLocation begin, SourceLocation end) {
  return Lexer::getSourceText(CharSourceRange::getCharRange(begin, end), bridge.sources(),
                              bridge.ast().getLangOpts());
}
} // namespace tandem
