constexpr int step = 1;
int even(int n) { return 1; }
int odd(int n) { return n ? even(n - step) : 0; }
int value = 1;
// %% Now each calls the other, with no prototype.
int even(int n) { return n ? odd(n - step) : 1; }
// %%
constexpr int step = 2;
even(6) * 10 + even(4)
// %% The old variable is there until the line that replaces it.
int doubled = 2 * value;
double value = 0.5;
doubled + value
