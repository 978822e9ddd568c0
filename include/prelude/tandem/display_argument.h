// What display.h hands to the interpreter for each argument of a call. This is C as well as C++.
#pragma once

enum __tandem_kind {
  __tandem_no_array,
  __tandem_signed,
  __tandem_unsigned,
  __tandem_real,      // A float or double.
  __tandem_converted, // Any other number.
  __tandem_spelled,   // No number at all.
};

struct __tandem_argument {
  const char *option; // Its name, or null for an argument that goes by its position.
  const char *text;
  double numbers[2];

  enum __tandem_kind kind; // Of each channel of an element.
  const void *data;
  long count;   // Of elements, or -1 if the type does not tell.
  long columns; // Of a two-dimensional array, or 0.
  unsigned long size, channels;
  // Of a function whose template argument T is the element's type. An argument that has this and is
  // no array is of that type, and cannot be used.
  const char *signature;
  double (*convert)(const void *channel);
  void (*spell)(const void *element); // Through show.h.
};
