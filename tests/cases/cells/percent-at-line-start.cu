// A line that starts with % or ? is C++ where it continues a statement, and a command elsewhere.
int total = 17, who = 3, step = 5, info = 4;
int rest = total
  %who;
int chained = total
%step
%who
+ 10;
printf("%d %d\n", rest, chained);
rest = total
%info + 100;
int braced = int{total}
%who
;
int chosen = total > 0
?who
:step;
printf("%d %d %d\n", rest, braced, chosen);
#define MODULUS 7
total
%MODULUS
// %%
%reset
int answer = 42;
answer
%who
answer + 1
%who
// %%
%reset
// Only the preprocessor knows where these statements end.
#define BEGIN(name) int name() {
#define DECLARE(type) type declared;
BEGIN(hidden) return 1; }
#if 0
{
#endif
%lib m
static DECLARE(int)
%who
