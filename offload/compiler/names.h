// What a compiler says of a name that could be written at a cursor.
#pragma once

typedef enum {
  COMPILER_FIND_NAMES,        // Those that the word before the cursor begins.
  COMPILER_FIND_HEADERS,      // The same in the path of an #include.
  COMPILER_FIND_DECLARATIONS, // Of that very word.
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

// The likeliest to be wanted first.
typedef enum {
  COMPILER_FROM_NEARBY, // The user's locals and members.
  COMPILER_FROM_USER,
  COMPILER_FROM_LANGUAGE,
  COMPILER_FROM_LIBRARY,
} CompilerOrigin;
