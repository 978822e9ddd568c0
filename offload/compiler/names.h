// The types with which a compiler describes the names that could be written at a cursor.
#pragma once

typedef enum {
  COMPILER_FIND_NAMES,        // Names that begin with the word before the cursor.
  COMPILER_FIND_HEADERS,      // Paths that do, in an #include.
  COMPILER_FIND_DECLARATIONS, // The declarations of exactly that word.
} CompilerGoal;

typedef enum {
  COMPILER_NAME_FUNCTION,
  COMPILER_NAME_KERNEL,
  COMPILER_NAME_VARIABLE,
  COMPILER_NAME_FIELD,
  COMPILER_NAME_CONSTANT,
  COMPILER_NAME_TYPE,
  COMPILER_NAME_NAMESPACE,
  COMPILER_NAME_MACRO,
  COMPILER_NAME_KEYWORD,
  COMPILER_NAME_HEADER, // With the '/', '>' or '"' that follows it.
} CompilerNameKind;

// Completions are sorted in this order.
typedef enum {
  COMPILER_FROM_NEARBY, // The user's locals and members.
  COMPILER_FROM_USER,
  COMPILER_FROM_LANGUAGE,
  COMPILER_FROM_LIBRARY,
} CompilerOrigin;

typedef struct {
  const char *text;
  CompilerNameKind kind;
  CompilerOrigin origin;
  const char *signature;       // Empty in a long list of a library's names.
  const char *place, *comment; // Of a declaration: FILE:LINE, and the comment as written.
} QueryName;
