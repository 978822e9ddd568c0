// What `[=]` copies depends on what each name in its body means, as it would inside main.
#include <functional>
#include <memory>
#include <string>
#include <vector>
struct Holder { int n; };
namespace space { int n = 100; }
int n = 1, m = 10;
std::string text = "old";
Holder holder{5};
auto [first, second] = std::pair{3, 4};
#define READ_N (n)
#define BY_VALUE [=]

auto after_loop = [=] { for (int n = 0; n < 1; n++) {} return n; };
auto after_block = [=] { { [[maybe_unused]] int n = 7; } return n; };
auto before_local = [=] { int a = n; int n = 50; return a + n; };
auto after_inner_parameter = [=] { return [](int n) { return n; }(0) + n; };
auto after_cast = [=] { return (int)n + int(m) * sizeof(char) * n; };
auto in_macro = BY_VALUE { return READ_N; };
auto starts_statement = [=]() mutable { n += 1; m * n > 0 ? n++ : 0; return n; };
auto qualified = [=] { return ::n + space::n + holder.n; };
auto generic = [=](auto k) { return k + n + int(text.size()); };
auto generic_nest = [=](auto k) { return [=](auto j) { return k + j + n; }(k); };
auto listed_inside = [=] { return [n] { return n; }() + [&m] { return m; }(); };
auto initialised_inside = [=] { return [k = n] { return k; }(); };
auto except = [=, &m] { return n + m; };
auto bindings = [=] { return first + second; };
auto after_pragma = [=] {
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 2; i++) sum += n;
  return sum;
};
std::function<int()> stored;
for (int local = 20; local < 21; local++) stored = [=] { return local + n + local + m; };
n = 2, m = 20, text = "newer", holder.n = 6, first = 30;
printf("%d %d %d %d\n", after_loop(), after_block(), before_local(), after_inner_parameter());
printf("%d %d %d %d\n", int(after_cast()), in_macro(), starts_statement(), qualified());
printf("%d %d %d %d\n", generic(10), generic_nest(10), listed_inside(), initialised_inside());
printf("%d %d %d %d\n", except(), bindings(), after_pragma(), stored());

// A name that is not the variable's, or is not evaluated, copies nothing.
struct Loud { Loud() {} Loud(const Loud &) { puts("copied"); } } loud;
std::vector<std::unique_ptr<int>> owners;
auto label = [=] { goto loud; loud: return sizeof(loud); };
auto declared = [=] { Holder a{1}, loud{2}, owners{3}; return a.n + loud.n + owners.n; };
printf("%zu %d\n", label(), declared());
auto once = [=] { (void)&loud; (void)&loud; };
