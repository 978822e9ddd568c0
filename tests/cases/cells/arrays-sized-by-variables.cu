// args: --keep-going
// exit: 1
// stderr: :23: error: the size of this array is negative: -4
// stderr: :26:1: error: use of undeclared identifier 'missing'
int n = 2;
n *= 4;
float row[n], other = 1, grid[n / 2][n + 1];
for (float &each : row) each = other++;
printf("%zu %zu %g\n", sizeof row, sizeof grid / sizeof(float), row[7]);
// %% The bound is worked out once.
n = 3;
int m = n++, list[m] = {1, 2};
printf("%zu %d\n", sizeof row, n);
list
// %%
float row[n];
sizeof row
// %% The pieces of a cell are undone together.
%undo
sizeof row
// %%

char none[-n];
// %% A cell that does not compile runs nothing.
puts("not printed"); char some[n];
missing();
