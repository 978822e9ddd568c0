// The last cell repairs Base. Replaying Alias for the statement repairs Box, which it also names.
// stderr: 'Box' no longer compiles
typedef short Base;
constexpr int operator""_units(unsigned long long count) { return count * sizeof(Base); }
using Alias = Base;
struct Box { int get() { return sizeof(Alias); } };
// %%
struct Missing; using Base = Missing;
// %%
using Base = int;
printf("%d %zu %d\n", 3_units, sizeof(Alias), Box().get());
