// Reports the types of a kernel's parameters to the interpreter, for tandem_kernel_find. This file
// must be valid C++11, because the user chooses the language standard.
#pragma once

extern "C" {
void __tandem_signature_begin(const void *kernel);
// kind is a TandemKind. This is called twice for each parameter: first for its own type, and then
// for the type that it points to.
void __tandem_signature_type(const char *function, int kind, unsigned long size,
                             unsigned long alignment, int is_const);
}

namespace __tandem {
template <class T> const char *spelling() { return __PRETTY_FUNCTION__; }

template <class T, bool = __is_enum(T)> struct number_of {
  typedef T type;
};
template <class T> struct number_of<T, true> {
  typedef __underlying_type(T) type;
};

template <class T> constexpr int kind_of() {
  return __is_same(T, bool)       ? 1
         : __is_floating_point(T) ? 4
         : __is_signed(T)         ? 2
         : __is_unsigned(T)       ? 3
         : __is_pointer(T)        ? 5
                                  : 6;
}

template <class T, class Named> void describe_type(long) {
  __tandem_signature_type(spelling<Named>(), 0, 0, 1, __is_const(T));
}
template <class T, class Named> auto describe_type(int) -> decltype(void(sizeof(T[1]))) {
  __tandem_signature_type(spelling<Named>(), kind_of<typename number_of<__remove_cv(T)>::type>(),
                          sizeof(T), alignof(T), __is_const(T));
}

template <class T, class Passed = T> struct parameter {
  static void describe() {
    typedef __remove_all_extents(__remove_pointer(Passed)) Target;
    describe_type<Passed, T>(0);
    describe_type<Target, __remove_cv(Target)>(0);
  }
};
template <class T> struct parameter<T &, T &> : parameter<T &, T *> {};
} // namespace __tandem

template <class... Parameters> void __tandem_signature(void (*kernel)(Parameters...)) {
  __tandem_signature_begin((const void *)kernel);
  int in_order[] = {0, (__tandem::parameter<Parameters>::describe(), 0)...};
  (void)in_order;
}
