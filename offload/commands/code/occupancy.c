#include "offload/commands/code/occupancy.h"

enum { WARP = 32, REGISTERS = 64 * 1024, REGISTER_UNIT = 256, PARTITIONS = 4, KIB = 1024 };

// From NVIDIA's table of technical specifications. A row holds up to the next.
typedef struct {
  int capability;
  guint warps, blocks, shared_kib, block_registers;
} Multiprocessor;

static const Multiprocessor multiprocessors[] = {
    {50, 64, 32, 64, REGISTERS},   {52, 64, 32, 96, REGISTERS},   {53, 64, 32, 64, REGISTERS / 2},
    {60, 64, 32, 64, REGISTERS},   {61, 64, 32, 96, REGISTERS},   {62, 64, 32, 64, REGISTERS / 2},
    {70, 64, 32, 96, REGISTERS},   {75, 32, 16, 64, REGISTERS},   {80, 64, 32, 164, REGISTERS},
    {86, 48, 16, 100, REGISTERS},  {87, 48, 16, 164, REGISTERS},  {88, 48, 16, 100, REGISTERS},
    {89, 48, 24, 100, REGISTERS},  {90, 64, 32, 228, REGISTERS},  {101, 48, 24, 228, REGISTERS},
    {103, 64, 32, 228, REGISTERS}, {110, 48, 24, 228, REGISTERS}, {120, 48, 24, 100, REGISTERS},
};

static guint64 round_up(guint64 value, guint64 unit) { return (value + unit - 1) / unit * unit; }

// A warp's registers all come from one partition of the multiprocessor.
static guint blocks_by_registers(const Multiprocessor *unit, guint warps, guint registers) {
  guint64 each_warp = round_up((guint64)MAX(registers, 1) * WARP, REGISTER_UNIT);
  guint partitions = unit->capability == 60 ? PARTITIONS / 2 : PARTITIONS;
  if (each_warp * round_up(warps, PARTITIONS) > unit->block_registers)
    return 0;
  return REGISTERS / partitions / each_warp * partitions / warps;
}

// From sm_80 the driver keeps some for each block. Before sm_70 a block cannot ask for more.
static guint blocks_by_shared_memory(const Multiprocessor *unit, guint64 bytes) {
  guint64 taken = unit->capability >= 80 ? round_up(bytes + KIB, 128) : round_up(bytes, 256);
  if (unit->capability < 70 && taken > (guint64)48 * KIB)
    return 0;
  return taken ? (guint64)unit->shared_kib * KIB / taken : G_MAXUINT;
}

Occupancy occupancy_of(int capability, guint threads, guint registers, guint64 shared_bytes) {
  const Multiprocessor *unit = multiprocessors + G_N_ELEMENTS(multiprocessors) - 1;
  while (unit > multiprocessors && unit->capability > capability)
    unit--;
  guint warps = round_up(threads, WARP) / WARP;
  const Occupancy limits[] = {
      {unit->warps / warps, .limit = "warps"},
      {blocks_by_registers(unit, warps, registers), .limit = "registers"},
      {blocks_by_shared_memory(unit, shared_bytes), .limit = "shared memory"},
      {unit->blocks, .limit = "blocks"},
  };
  Occupancy least = limits[0];
  for (gsize i = 1; i < G_N_ELEMENTS(limits); i++)
    if (limits[i].blocks < least.blocks)
      least = limits[i];
  return (Occupancy){least.blocks, least.blocks * warps, unit->warps, least.limit};
}
