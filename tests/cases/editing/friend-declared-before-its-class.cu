// Changing the macro replays both the friend and its class. The friend is declared first, for the
// overload that calls it, and the class must befriend that declaration instead of making another.
#define SCALE 1
namespace tags { struct Tag {}; }
class Vault { enum { secret = 6 + sizeof(tags::Tag) }; template <class> friend int peek(); };
template <class T> int peek() { return Vault::secret * SCALE; }
template <class T> int rank_of(T) { return SCALE; }
template <class T> int call(T value) { return rank_of(value); }
namespace tags { int rank_of(Tag) { return peek<short>(); } }
int total() { return call(tags::Tag()); }
printf("%d\n", total());
// %%
template <class T> int peek() { return SCALE * Vault::secret; }
#define SCALE 2
printf("%d\n", total());
