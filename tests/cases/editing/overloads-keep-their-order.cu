constexpr int base = 0;
int pick(double) { return 1; }
int caller() { return base + pick(1); }
// %% As in a file, earlier code does not see a later overload, even when it is compiled again.
int pick(int) { return 2; }
// %%
constexpr int base = 10;
caller() * 10 + pick(1)
// %%
int rank(double) { return 1; }
int ranked() { return rank('c'); }
// %% An overload that comes with an edit of the function is part of that edit.
int rank(double) { return 1; }
int rank(char) { return 2; }
ranked()
// %%
template <class T> int half(T v) { return v / 2; }
double halved() { return half(5.0); }
// %% Another result type does not make an overload.
template <class T> T half(T v) { return v / 2; }
halved()
// %%
int early() { return 0; }
int size_of(int) { return 4; }
int size_of(double) { return 0; }
// %% An edited function sees an overload that its cell replaces further down.
int early() { return size_of(1.0); }
int size_of(double) { return 8; }
early()
