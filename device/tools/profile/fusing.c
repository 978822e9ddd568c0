// The cost of an instruction in its place, where ptxas may make it part of another.
#include "device/tools/profile/private.h"

// Whether the instruction is an addition that ptxas makes part of a multiplication or a shift.
static gboolean is_joined(const ProfileStep *step) {
  if (!profile_is(step->statement, "add|sub") || profile_has(step->statement, "rn"))
    return FALSE;
  for (guint i = 0; i < step->reads->len; i++) {
    const ProfileRegister *source = step->reads->pdata[i];
    if (source->uses == 1 && source->definition &&
        profile_cost_of(source->definition).joins_addition)
      return TRUE;
  }
  return FALSE;
}

static void add_addition(ProfileCost *cost, gboolean is_double) {
  cost->units[PROFILE_ISSUE]++;
  cost->units[is_double ? PROFILE_FP64 : PROFILE_FMA]++;
  cost->operations++;
  cost->double_operations += is_double;
}

// Saturation is part of the arithmetic before it, unless that result has other uses.
static gboolean saturates_alone(const ProfileStep *step, const ProfileCost *cost) {
  if (!profile_is(step->statement, "cvt") || cost->units[PROFILE_ISSUE] || !step->reads->len)
    return FALSE;
  const ProfileRegister *source = step->reads->pdata[0];
  return source->uses > 1 || !source->definition ||
         !profile_is(source->definition, "add|sub|mul|fma");
}

// A change of sign is part of the arithmetic that uses it. For any other use it takes an addition.
static void add_sign_changes(const ProfileStep *step, ProfileCost *cost) {
  for (guint i = 0; i < step->reads->len; i++) {
    const ProfileRegister *source = step->reads->pdata[i];
    if (source->bits_reader == step->statement && source->definition &&
        profile_is(source->definition, "neg|abs") && profile_has(source->definition, "f32|f64"))
      add_addition(cost, profile_has(source->definition, "f64"));
  }
}

// A sine and a cosine of one angle share the multiplication that scales it.
static gboolean has_scaled_angle(const ProfileStep *step) {
  return profile_is(step->statement, "sin|cos") && step->reads->len &&
         ((ProfileRegister *)step->reads->pdata[0])->angle_reader != step->statement;
}

ProfileCost profile_cost_of_step(const ProfileStep *step) {
  ProfileCost cost = profile_cost_of(step->statement);
  if (saturates_alone(step, &cost))
    add_addition(&cost, FALSE);
  if (has_scaled_angle(step)) {
    cost.units[PROFILE_ISSUE]--;
    cost.units[PROFILE_FMA] = cost.operations = 0;
  }
  if (is_joined(step) || step->is_absorbed) {
    memset(cost.units, 0, sizeof cost.units);
    cost.latency = 0;
  }
  add_sign_changes(step, &cost);
  return cost;
}
