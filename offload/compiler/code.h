// What a compiler makes of a cell, as it travels from the compiler's process.
#pragma once

typedef enum {
  COMPILER_STEP_RUN,     // A statement, or a variable's initialiser.
  COMPILER_STEP_REPLACE, // The same, after which the variable that it replaces is destroyed.
  COMPILER_STEP_AT_EXIT, // A function to call at teardown.
} CompilerStepKind;

// Kind; function to call, variable that it initialises and variable that it replaces, each of which
// may be ""; line in the cell.
#define COMPILER_STEP_TYPE "(usssu)"
// Name on the host; name on the device; whether it is a kernel rather than a variable.
#define COMPILER_PAIR_TYPE "(ssb)"
// Bitcode, empty if the cell made none; steps in order; pairs; whether the cell defines main.
#define COMPILER_CODE_TYPE "(aya" COMPILER_STEP_TYPE "a" COMPILER_PAIR_TYPE "b)"

// What the parser found between a cell's declarations and statements, whether or not the cell
// compiled. Lines count from 1 in the text that it was given, and 0 is none.
typedef struct {
  // Starts with '%' or '?' where a statement could start. Parsing ended there.
  unsigned command_line;
  // Where the first declaration or statement that has an error starts.
  unsigned error_line;
  // That error is only that the text ended.
  int error_is_early_end;
  // The text ends inside a declaration or statement, or with an expression that has no semicolon.
  int is_unfinished;
} CompilerSyntax;
#define COMPILER_SYNTAX_TYPE "(uubb)"

// The bound of a cell's array that is not a constant, by offsets into the cell's text.
typedef struct {
  unsigned declaration;    // Where the declaration begins.
  unsigned specifiers_end; // Where its first declarator begins.
  unsigned comma;          // Before the array's own declarator, or 0 if that is the first.
  unsigned begin, end;     // What stands between the brackets.
} CompilerArrayBound;
