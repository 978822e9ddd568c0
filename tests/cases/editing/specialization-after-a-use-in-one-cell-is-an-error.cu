// exit: 1
// stderr: explicit specialization of 'Trait<int>' after instantiation
template <class T> struct Trait {};
Trait<int> used;
template <> struct Trait<int> {};
