// Table needs Source::get only through an instance of Scaled, and was written before it.
// stderr: 'Table' no longer compiles
// not-stderr: integral constant
typedef short Base;
struct Source { static constexpr int get(); };
template <class T> struct Scaled { enum { value = sizeof(T) }; };
struct Table { int size = Scaled<Base>::value; };
// %%
constexpr int Source::get() { return sizeof(Base); }
template <class T> struct Scaled { enum { value = sizeof(T) * Source::get() }; };
// %%
struct Missing; using Base = Missing;
// %%
using Base = int;
// %%
printf("%d\n", Table().size);
