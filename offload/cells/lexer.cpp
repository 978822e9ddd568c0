// Adapts clang::Lexer, which LLVM's C interfaces do not offer, to lexer.h.
#include "offload/cells/lexer.h"

#include <clang/Basic/CharInfo.h>
#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

using clang::Lexer;
using llvm::StringRef;
namespace tok = clang::tok;

namespace {
// The options are never destroyed, because a thread may still be lexing while the process exits.
// One standard serves for all: C++17 differs only in lacking "<=>" and a few keywords.
const clang::LangOptions &language() {
  static const clang::LangOptions *const options = [] {
    auto *cuda = new clang::LangOptions;
    cuda->CPlusPlus = cuda->CPlusPlus11 = cuda->CPlusPlus14 = cuda->CPlusPlus17 = true;
    cuda->CPlusPlus20 = cuda->Char8 = cuda->Coroutines = cuda->CUDA = true;
    cuda->LineComment = cuda->Digraphs = cuda->RawStringLiterals = cuda->DollarIdents = true;
    cuda->Bool = cuda->WChar = cuda->CXXOperatorNames = true;
    return cuda;
  }();
  return *options;
}

// Returns the character at *at, skipping any line splices before it, and moves *at past it.
char take_character(const char **at) {
  auto [character, size] = Lexer::getCharAndSizeNoWarn(*at, language());
  *at += size;
  return character;
}

// Calls use with the token's spelling, which is copied only if it has a splice.
template <class Use> auto with_spelling(const Token &token, Use use) {
  if (!token.has_splice)
    return use(StringRef(token.start, token.end - token.start));
  std::string spelling;
  for (const char *at = token.start; at < token.end;)
    spelling += take_character(&at);
  return use(StringRef(spelling));
}

// In raw mode Clang gives white space, and the Unicode spaces that a compilation would skip with a
// warning, as unknown tokens.
bool is_space(const char *start) {
  char first = take_character(&start);
  if (clang::isASCII(first))
    return first == '\0' || clang::isWhitespace(first);
  gunichar character = g_utf8_get_char_validated(start - 1, -1);
  return g_unichar_validate(character) && g_unichar_isspace(character);
}

// Clang has one kind for ordinary and raw strings, and calls an unterminated literal or comment
// unknown. The characters up to the opening delimiter tell them apart.
TokenKind kind_from_opening(const Token &token) {
  char before = '\0';
  for (const char *at = token.start; at < token.end;) {
    char character = take_character(&at);
    if (character == '/')
      return TOKEN_COMMENT;
    if (character == '\'')
      return TOKEN_CHARACTER;
    if (character == '"')
      return before == 'R' ? TOKEN_RAW_STRING : TOKEN_STRING;
    before = character;
  }
  return TOKEN_UNKNOWN;
}

TokenKind kind_of(const Token &token, tok::TokenKind kind) {
  switch (kind) {
  case tok::eof:
    return TOKEN_END;
  case tok::raw_identifier:
    return TOKEN_IDENTIFIER;
  case tok::numeric_constant:
    return TOKEN_NUMBER;
  case tok::header_name:
    return TOKEN_HEADER_NAME;
  case tok::comment:
    return TOKEN_COMMENT;
  default:
    return token.punctuator ? TOKEN_PUNCTUATOR : kind_from_opening(token);
  }
}

bool takes_header_name(StringRef directive) {
  return directive == "include" || directive == "include_next" || directive == "import";
}

TokenPlace place_of(const Token &token, tok::TokenKind kind, TokenPlace before) {
  if (token.kind == TOKEN_COMMENT || token.kind == TOKEN_END)
    return before;
  switch (before) {
  case PLACE_LINE_START:
    return kind == tok::hash ? PLACE_DIRECTIVE_HASH : PLACE_CODE;
  case PLACE_CODE:
    return PLACE_CODE;
  case PLACE_DIRECTIVE_HASH:
    return with_spelling(token, takes_header_name) ? PLACE_INCLUDE_NAME : PLACE_DIRECTIVE_NAME;
  default:
    return PLACE_DIRECTIVE_BODY;
  }
}
} // namespace

// Creating a raw lexer only sets its fields, so each call has its own and no state is kept.
Token lexer_next(const Token *previous) {
  Lexer lexer({}, language(), previous->end, previous->end, previous->text_end);
  lexer.seek(0, previous->start == previous->end && previous->starts_line);
  // In any other mode, Clang drops a comment that is never closed.
  lexer.SetKeepWhitespaceMode(true);
  Token token = {};
  token.text_end = previous->text_end;
  token.follows_space = previous->kind == TOKEN_COMMENT;
  clang::Token lexed;
  for (;; token.follows_space = true) {
    if (previous->place == PLACE_INCLUDE_NAME && !token.starts_line)
      lexer.LexIncludeFilename(lexed);
    else
      lexer.LexFromRawLexer(lexed);
    token.end = lexer.getBufferLocation();
    token.start = token.end - lexed.getLength();
    token.starts_line |= lexed.isAtStartOfLine();
    // A line that follows an #include without an operand does not start with a header name.
    if (lexed.is(tok::header_name) && token.starts_line)
      lexer.seek(static_cast<unsigned>(token.start - previous->end), true);
    else if (lexed.isNot(tok::unknown) || !is_space(token.start))
      break;
  }
  token.has_splice = lexed.needsCleaning();
  token.punctuator = tok::getPunctuatorSpelling(lexed.getKind());
  token.kind = kind_of(token, lexed.getKind());
  token.is_unterminated = lexed.is(tok::unknown) && token.kind != TOKEN_UNKNOWN;
  token.place =
      place_of(token, lexed.getKind(), token.starts_line ? PLACE_LINE_START : previous->place);
  return token;
}

char *lexer_spelling(const Token *token) {
  return with_spelling(*token, [](StringRef text) { return g_strndup(text.data(), text.size()); });
}

bool lexer_is_keyword(const Token *token) {
  static const auto *const keywords = new clang::IdentifierTable(language());
  return token->kind == TOKEN_IDENTIFIER && with_spelling(*token, [](StringRef name) {
           auto found = keywords->find(name);
           return found != keywords->end() && found->second->getTokenID() != tok::identifier;
         });
}

bool lexer_is_spliced(const char *line, gsize size) {
  return Lexer::isNewLineEscaped(line, line + size - 1);
}
