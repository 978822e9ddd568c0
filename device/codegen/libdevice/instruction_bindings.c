// Defines the libdevice functions that are just a PTX instruction, as inline PTX.
#include "device/ptx/functions.h"

#include <stdint.h>

// The C type of each asm constraint letter.
typedef uint32_t Operand_r;
typedef uint64_t Operand_l;
typedef float Operand_f;
typedef double Operand_d;

#define PARAMETERS_1(letter) Operand_##letter x
#define PARAMETERS_2(letter) PARAMETERS_1(letter), Operand_##letter y
#define PARAMETERS_3(letter) PARAMETERS_2(letter), Operand_##letter z
#define INPUTS_1(letter) #letter(x)
#define INPUTS_2(letter) INPUTS_1(letter), #letter(y)
#define INPUTS_3(letter) INPUTS_2(letter), #letter(z)

#define DEFINE(name, count, to, from, text)                                                        \
  Operand_##to nv_##name(PARAMETERS_##count(from)) {                                               \
    Operand_##to result;                                                                           \
    __asm__(text : "=" #to(result) : INPUTS_##count(from));                                        \
    return result;                                                                                 \
  }
PTX_FUNCTIONS(DEFINE)
