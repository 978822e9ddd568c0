// Looks at each token on its way to the parser. Clang's token watcher cannot look ahead and does
// not see tokens that were peeked at, so the linker's --wrap sends calls of Preprocessor::Lex here.
#include "offload/compiler/bridge/state.h"

using namespace tandem;

#define LEX "_ZN5clang12Preprocessor3LexERNS_5TokenE"
void clang_lex(Preprocessor *preprocessor, Token &token) __asm__("__real_" LEX);
void lex(Preprocessor *preprocessor, Token &token) __asm__("__wrap_" LEX);

namespace {
// Clang's typo correction takes time in proportion to the square of a name's length.
constexpr unsigned longest_corrected_name = 1024;

// Whether the parser is consuming the token: not when the preprocessor reads it for a directive or
// for lookahead.
bool is_being_taken(const Preprocessor &preprocessor, const Token &token) {
  const auto &peeked = preprocessor.CachedTokens;
  return preprocessor.LexLevel == 0 && (peeked.empty() || &token != &peeked.back());
}

// nvcc takes a braced list for a launch's grid or block, where Clang needs the type before it.
void name_shapes(Preprocessor &preprocessor) {
  bool starts_argument = true;
  for (int i = 0, depth = 0, argument = 0; depth >= 0 && argument < 2; i++) {
    Token token = preprocessor.LookAhead(i);
    if (token.isOneOf(tok::eof, tok::code_completion) ||
        (depth == 0 && token.isOneOf(tok::greatergreatergreater, tok::semi)))
      return;
    if (starts_argument && token.is(tok::l_brace)) {
      Token type = token;
      type.setKind(tok::identifier);
      type.setIdentifierInfo(preprocessor.getIdentifierInfo("dim3"));
      auto &peeked = preprocessor.CachedTokens;
      peeked.insert(peeked.begin() + preprocessor.CachedLexPos + i++, type);
    }
    depth += token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace);
    depth -= token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
    starts_argument = depth == 0 && token.is(tok::comma);
    argument += starts_argument;
  }
}
} // namespace

void lex(Preprocessor *preprocessor, Token &token) {
  clang_lex(preprocessor, token);
  if (token.is(tok::lesslessless) && is_being_taken(*preprocessor, token))
    name_shapes(*preprocessor);
  else if (token.is(tok::identifier) &&
           token.getIdentifierInfo()->getLength() > longest_corrected_name)
    const_cast<LangOptions &>(preprocessor->getLangOpts()).SpellChecking = false;
}
