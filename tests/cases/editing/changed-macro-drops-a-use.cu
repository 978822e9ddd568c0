// scaled used Limit only through FACTOR. Once that changes, Limit's successor can call it.
enum class Limit { last = 2 };
#define FACTOR int(Limit::last)
constexpr int scaled(int count) { return count * FACTOR; }
// %%
#define FACTOR 5
enum class Limit { last = scaled(3) };
constexpr int scaled(int count) { return FACTOR * count; }
printf("%d\n", int(Limit::last));
