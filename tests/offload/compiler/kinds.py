"""The kinds of definition that edit histories are made of.

A kind is a list of pieces, each of which a cell can define again by itself, and an expression that
uses them. A piece is a list of texts, any of which can take another's place. In the texts:
  @      a name of this instance's own        NUM    a number
  EXPR   an expression over other instances   CONST  a constant expression over them
  TYPE   a type, which may be another instance's
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Piece:
    texts: tuple[str, ...]
    is_late: bool = False  # It may be missing at first, and come after its users.
    is_fixed: bool = False  # It is never defined again.
    is_alone: bool = False  # It has a cell to itself.


@dataclass(frozen=True)
class Kind:
    use: str
    pieces: tuple[Piece, ...]
    is_constant: bool = False
    is_on_host: bool = False  # Device code cannot use it.
    type: str = ""
    # Takes the first piece's place, and leaves the instance's users unable to compile.
    breaker: str = ""
    # The session calls the instance by one of these, where the judge has a name that is free.
    library_names: tuple[str, ...] = ()


def piece(*texts: str) -> Piece:
    return Piece(texts)


def late(*texts: str) -> Piece:
    return Piece(texts, is_late=True)


def fixed(text: str) -> Piece:
    return Piece((text,), is_fixed=True)


def kind(use: str, *pieces: Piece) -> Kind:
    return Kind(use, pieces)


def constant(use: str, *pieces: Piece, type: str = "", breaker: str = "") -> Kind:
    return Kind(use, pieces, is_constant=True, type=type, breaker=breaker)


def on_host(use: str, *pieces: Piece) -> Kind:
    return Kind(use, pieces, is_on_host=True)


SWITCH = late("#define @_ON", "#undef @_ON")

CONSTANTS = {
    "constant": constant(
        "@",
        piece("constexpr int @ = CONST;", "const long @ = CONST;", "enum { @ = CONST };"),
        breaker="struct @ {};",
    ),
    "constants in a list": constant(
        "@_a + 2 * @_b", piece("constexpr int @_a = CONST, @_b = @_a + CONST;")
    ),
    "scoped enum": constant(
        "int(@::last) + sizeof(@)",
        piece("enum class @ { first = CONST, last };", "enum struct @ : short { last = CONST };"),
        type="@",
        breaker="enum class @ {};",
    ),
    "opaque enum": constant(
        "int(@::last)",
        piece("enum class @ : int;"),
        piece("enum class @ : int { first = CONST, last };"),
    ),
    "constexpr function": constant(
        "@(2)",
        piece(
            "BOTH constexpr int @(int v) { return v * CONST; }",
            "BOTH constexpr auto @(int v) { return v + CONST; }",
        ),
        breaker="struct @;",
    ),
    "alias": constant(
        "sizeof(@)",
        piece(
            "using @ = TYPE;",
            "typedef TYPE @;",
            "typedef struct { int a[CONST]; } @;",
            "struct @ { TYPE a; char b[CONST]; };",
            "union @ { TYPE a; char b[CONST]; };",
            "struct alignas(16) @ { unsigned a : CONST; };",
        ),
        type="@",
        breaker="struct @_missing; using @ = @_missing;",
    ),
    "alias template": constant(
        "sizeof(@<short>)",
        piece("template <class T> using @ = T[CONST];", "template <class T> using @ = TYPE;"),
    ),
    "variable template": constant(
        "@<int> + 2 * @<char> + 3 * @<int *>",
        piece("template <class T> constexpr int @ = CONST;"),
        late("template <> constexpr int @<char> = CONST;"),
        late("template <class T> constexpr int @<T *> = CONST + sizeof(T);"),
    ),
    "assertion": constant(
        "@", piece("constexpr int @ = CONST;"), fixed('static_assert(@ > 0, "positive");')
    ),
    "literal operator": constant(
        "3_@",
        piece('BOTH constexpr int operator""_@(unsigned long long v) { return v * CONST; }'),
    ),
}

MACROS = {
    "macro": constant("@", piece("#define @ (CONST)"), breaker="#define @ undeclared"),
    "function-like macro": kind("@(2)", piece("#define @(v) ((v) * EXPR)")),
    "macro that defines": kind(
        "@()",
        piece("#define @_MAKE(name) BOTH int name() { return EXPR; }"),
        piece("@_MAKE(@)"),
    ),
    "conditional in a function": kind(
        "@()",
        SWITCH,
        piece(
            "BOTH int @() {\n#ifdef @_ON\nreturn EXPR;\n#else\nreturn NUM;\n#endif\n}",
            "BOTH int @() {\n#if !defined(@_ON)\nreturn 11;\n#endif\nreturn NUM;\n}",
        ),
    ),
    "conditional on a value": constant(
        "sizeof(@)",
        late("#define @_LEVEL NUM"),
        piece("struct @ {\nchar a;\n#if @_LEVEL > 6\nlong b;\n#elif @_LEVEL\nshort b;\n#endif\n};"),
        type="@",
    ),
    "conditional around definitions": constant(
        "sizeof(@) + @_SIZE",
        SWITCH,
        piece(
            "#ifdef @_ON\nusing @ = double;\n#define @_SIZE NUM\n"
            "#else\nstruct @ { char a[NUM]; };\n#define @_SIZE NUM\n#endif"
        ),
        type="@",
    ),
    "conditional in a namespace": kind(
        "@::get()",
        late("#define @_LEVEL NUM"),
        fixed(
            "namespace @ {\n#if @_LEVEL > 4\nBOTH int get() { return NUM; }\n"
            "#else\nconstexpr int base = NUM;\nBOTH long get() { return base; }\n#endif\n}"
        ),
    ),
}

FUNCTIONS = {
    "function": Kind(
        "@()",
        (
            piece(
                "BOTH int @() { return EXPR; }",
                "BOTH inline int @() { return EXPR; }",
                "BOTH static long @() { return EXPR; }",
                "BOTH int @() { int sum = 0; for (int i = 0; i < 3; i++) sum += EXPR; return sum; }",
                "BOTH auto @() { auto inner = [](int v) { return v + EXPR; }; return inner(NUM); }",
                "BOTH int @() { struct Local { BOTH int get() { return EXPR; } }; "
                "return Local().get(); }",
            ),
        ),
        breaker="BOTH void @() {}",
    ),
    "C function": kind(
        "@(2)",
        piece(
            'extern "C" BOTH int @(int v) { return v * EXPR; }',
            'extern "C" { BOTH short @(int v) { return v + EXPR; } }',
        ),
    ),
    "prototype": kind(
        "@(3)",
        piece("BOTH int @(int);"),
        piece("BOTH int @_twice(int v) { return v ? @(v - 1) + EXPR : 1; }"),
        piece("BOTH int @(int v) { return @_twice(v) + EXPR; }"),
    ),
    "default argument": kind(
        "@(1)",
        piece("BOTH int @(int a, int b = CONST) { return a + b * EXPR; }"),
    ),
    "default argument in a prototype": kind(
        "@(1)",
        piece("BOTH int @(int a, int b = CONST);"),
        piece("BOTH int @(int a, int b) { return a + b * EXPR; }"),
    ),
    "overloads": kind(
        "@(1) + 2 * @(1.5) + 3 * @('c')",
        piece("BOTH int @(int) { return EXPR; }", "BOTH long @(int) { return EXPR; }"),
        piece("BOTH int @(double v) { return @(int(v)) + EXPR; }"),
        piece("template <class T> BOTH int @(T) { return EXPR; }"),
    ),
    "overload after a caller": kind(
        "@_caller()",
        piece("BOTH int @(double) { return EXPR; }"),
        fixed("BOTH int @_caller() { return @(1) + EXPR; }"),
        Piece(("BOTH int @(int) { return NUM; }",), is_late=True, is_alone=True),
    ),
    "overload found by argument": kind(
        "@_call(@::Tag())",
        piece("template <class T> BOTH int @_rank(T) { return EXPR; }"),
        piece("template <class T> BOTH int @_call(T v) { return @_rank(v) + EXPR; }"),
        piece("namespace @ { struct Tag { char a[CONST]; }; }"),
        late("namespace @ { BOTH int @_rank(Tag tag) { return sizeof tag + EXPR; } }"),
    ),
    "extern shared array": kind(
        "@()",
        piece(
            *(
                f"BOTH int @() {{\nextern\n#ifdef __CUDA_ARCH__\n__shared__\n#endif\n{element} "
                "@_buffer[];\nreturn sizeof @_buffer[0] + EXPR;\n}"
                for element in ("char", "int", "double", "TYPE")
            )
        ),
    ),
    "block-scope declaration": kind(
        "@()",
        piece("BOTH int @() { BOTH int @_inner(); return @_inner() + EXPR; }"),
        piece("BOTH int @_inner() { return EXPR; }"),
    ),
}

TEMPLATES = {
    "function template": kind(
        "@(3)",
        piece(
            "template <class T> BOTH T @(T v) { return v + EXPR; }",
            "template <class T> BOTH long @(T v) { return v * EXPR; }",
            "template <typename U> BOTH auto @(U v) { return v + sizeof(TYPE); }",
        ),
    ),
    "variadic template": constant(
        "@(1, 2, 3)",
        piece("template <class... T> BOTH constexpr int @(T... v) { return (CONST + ... + v); }"),
    ),
    "function specialization": kind(
        "@<int>() + 2 * @<char>() + 3 * @<long>()",
        piece("template <class T> BOTH int @() { return EXPR; }"),
        late("template <> BOTH int @<int>() { return EXPR; }"),
        late("template <> BOTH inline int @<char>() { return @<long>() + EXPR; }"),
    ),
    "class specialization": constant(
        "@<int>::value + 2 * @<float>::value + 3 * @<char *>::value",
        piece("template <class T> struct @ { static constexpr int value = CONST; };"),
        late("template <> struct @<float> { static constexpr int value = CONST; char a[CONST]; };"),
        late("template <class T> struct @<T *> { enum { value = @<T>::value + CONST }; };"),
        type="@<float>",
    ),
    "recursive template": constant(
        "@<3>::value",
        fixed("template <int N> struct @;"),
        piece("template <> struct @<0> { static constexpr int value = CONST; };"),
        piece(
            "template <int N> struct @ { static constexpr int value = @<N - 1>::value + CONST; };"
        ),
    ),
    "class template members": kind(
        "@<char>().get() + 2 * @<int>().get()",
        piece("template <class T, int N = CONST> struct @ { T a[N] = {}; BOTH int get(); };"),
        piece("template <class T, int N> BOTH int @<T, N>::get() { return sizeof a + EXPR; }"),
    ),
    "member specialization": kind(
        "@<char>().get() + 2 * @<int>().get()",
        piece("template <class T> struct @ { BOTH int get() { return sizeof(T) + EXPR; } };"),
        late("template <> BOTH int @<int>::get() { return EXPR; }"),
    ),
    "member template": kind(
        "@().get<char>() + 2 * @().get<int>()",
        piece("struct @ { int a = NUM; template <class T> BOTH int get(); };"),
        piece("template <class T> BOTH int @::get() { return a + sizeof(T) + EXPR; }"),
        late("template <> BOTH int @::get<int>() { return a * EXPR; }"),
    ),
    "member of a specialization": kind(
        "@<int>().get()",
        piece("template <class T> struct @;"),
        piece("template <> struct @<int> { int a = CONST; BOTH int get(); };"),
        piece("BOTH int @<int>::get() { return a + EXPR; }"),
    ),
    "explicit instantiation": kind(
        "@<int>().get()",
        piece("template <class T> struct @ { BOTH int get() { return EXPR; } };"),
        late("template struct @<int>;"),
    ),
    "deduction guide": constant(
        "sizeof(@('c'))",
        piece("template <class T> struct @ { T a[CONST]; BOTH constexpr @(char) : a() {} };"),
        piece("BOTH @(char) -> @<short>;", "BOTH @(char) -> @<long>;"),
    ),
    "template template argument": constant(
        "@_apply<@>::value",
        piece("template <class T> struct @ { enum { value = sizeof(T) + CONST }; };"),
        piece("template <template <class> class F> struct @_apply : F<TYPE> {};"),
    ),
    "specialization of a library template": constant(
        "std::tuple_size<@>::value",
        piece("struct @ { char a[CONST]; };"),
        piece("template <> struct std::tuple_size<@> { enum { value = sizeof(@) + CONST }; };"),
    ),
}

CLASSES = {
    "class": Kind(
        "@().get()",
        (
            piece(
                "struct @ { int a = NUM; BOTH int get() { return a + EXPR; } };",
                "struct @ { long b = NUM, a = CONST; BOTH int get() { return a * b + EXPR; } };",
                "class @ { public: BOTH virtual int get() { return EXPR; } };",
            ),
        ),
        breaker="struct @ {};",
    ),
    "out-of-line members": kind(
        "@().get() + int(@())",
        piece(
            "struct @ { int a; BOTH @(); BOTH ~@(); BOTH int get(); BOTH operator int() const; };",
            "class @ { TYPE b; int a; public: BOTH @(); BOTH ~@(); BOTH int get(); "
            "BOTH operator int() const; };",
        ),
        piece("BOTH @::@() : a(EXPR) {}"),
        piece("BOTH @::~@() { a = EXPR; }", "BOTH @::~@() {}"),
        piece(
            "BOTH int @::get() { return a + EXPR; }", "BOTH inline int @::get() { return EXPR; }"
        ),
        piece("BOTH @::operator int() const { return a * CONST; }"),
    ),
    "constexpr member": constant(
        "@::get()",
        piece("struct @ { enum { base = CONST }; BOTH static constexpr int get(); };"),
        piece("BOTH constexpr int @::get() { return base + CONST; }"),
    ),
    "nested class": constant(
        "sizeof(@::Inner) + int(@::Mode::last)",
        piece("struct @ { struct Inner; enum class Mode : int; using Cell = TYPE; };"),
        piece("struct @::Inner { Cell a[CONST]; };"),
        piece("enum class @::Mode : int { last = CONST };"),
        type="@::Inner",
    ),
    "virtual functions": kind(
        "@_call(@())",
        piece(
            "struct @_Base { BOTH virtual int get() const; };",
            "struct @_Base { TYPE a; BOTH virtual int other() { return 0; } "
            "BOTH virtual int get() const; };",
        ),
        piece("BOTH int @_Base::get() const { return EXPR; }"),
        piece(
            "struct @ : @_Base { BOTH int get() const override { return @_Base::get() + EXPR; } };",
            "struct @ : virtual @_Base { BOTH int get() const final { return EXPR; } };",
            "struct @ : @_Base {};",
        ),
        piece("BOTH int @_call(const @_Base &base) { return base.get() + NUM; }"),
    ),
    "friend function": kind(
        "@_peek(@())",
        piece("class @ { int secret = CONST; friend BOTH int @_peek(@); };"),
        piece("BOTH int @_peek(@ box) { return box.secret + EXPR; }"),
    ),
    "friend class": kind(
        "@_Key::open()",
        piece("class @ { int secret = CONST; friend struct @_Key; };"),
        piece("struct @_Key { @ box; BOTH static int open() { return @().secret + EXPR; } };"),
    ),
    "friend template": kind(
        "@_peek<short>()",
        piece("class @ { enum { secret = CONST }; template <class> friend BOTH int @_peek(); };"),
        piece("template <class T> BOTH int @_peek() { return sizeof(T) * @::secret + EXPR; }"),
    ),
    "friend defined in its class": kind(
        "(@() + 2)",
        piece("struct @ { friend BOTH int operator+(@, int v) { return v * EXPR; } };"),
    ),
    "operator": kind(
        "@_twice(@{2}) + (@{1} * @{3})",
        piece("template <class T> BOTH int @_twice(T v) { return v * v + NUM; }"),
        piece("struct @ { int a; };", "struct @ { long a; TYPE b; };"),
        piece(
            "BOTH int operator*(@ l, @ r) { return l.a * r.a + EXPR; }",
            "BOTH long operator*(@ l, @ r) { return l.a + r.a + EXPR; }",
            "BOTH constexpr int operator*(@ l, @ r) { return l.a - r.a + CONST; }",
        ),
    ),
    "range": kind(
        "@_sum()",
        piece("struct @ { int a[4] = {NUM, NUM, CONST, NUM}; };"),
        piece("BOTH int *begin(@ &r) { return r.a; }", "BOTH auto begin(@ &r) { return r.a + 1; }"),
        piece("BOTH int *end(@ &r) { return r.a + 3 + CONST % 2; }"),
        piece("BOTH int @_sum() { @ r; int sum = EXPR; for (int v : r) sum += v; return sum; }"),
    ),
    "forward declaration": kind(
        "@().get()",
        piece("struct @;"),
        piece("BOTH int @_read(@ *);"),
        piece("struct @ { TYPE b; int a = CONST; BOTH int get() { return @_read(this); } };"),
        piece("BOTH int @_read(@ *self) { return self->a + EXPR; }"),
    ),
}

NAMESPACES = {
    "namespace": constant(
        "@::b + @::inner::c()",
        piece("namespace @ { constexpr int a = CONST; }"),
        piece("namespace @ { constexpr int b = a + CONST; }"),
        piece(
            "namespace @::inner { enum { d = CONST }; BOTH constexpr int c() { return b * d; } }",
            "namespace @ { namespace inner { BOTH constexpr int c() { return a + CONST; } } }",
        ),
    ),
    "unnamed and inline namespaces": kind(
        "@_a() + @_b()",
        piece("namespace { BOTH int @_a() { return EXPR; } }"),
        piece("inline namespace @ { BOTH int @_b() { return @_a() + EXPR; } }"),
    ),
    "using-declaration": kind(
        "@_get() + sizeof(@_Type)",
        piece("namespace @_a { BOTH int @_get() { return EXPR; } using @_Type = TYPE; }"),
        piece(
            "namespace @_b { BOTH int @_get() { return EXPR; } struct @_Type { char a[CONST]; }; }"
        ),
        piece("using @_a::@_get;", "using @_b::@_get;"),
        piece("using @_a::@_Type;", "using @_b::@_Type;"),
    ),
    "using-directive": kind(
        "@_get(1)",
        piece("namespace @ { template <class T> BOTH int @_get(T) { return EXPR; } }"),
        piece("using namespace @;"),
    ),
    "namespace alias": constant(
        "@::@_value + @_value",
        piece("namespace @_a { constexpr int @_value = CONST; }"),
        piece("namespace @_b { constexpr int @_value = CONST; }"),
        piece("namespace @ = @_a;", "namespace @ = @_b;"),
        fixed("using namespace @;"),
    ),
}

# A variable keeps its value when what initialised it changes, so these start from numbers.
VARIABLES = {
    "device variable": kind(
        "@[0] + sizeof @",
        piece("__managed__ int @[CONST] = {NUM};", "__managed__ short @[] = {NUM, NUM};"),
    ),
    "object": on_host(
        "@_object.get()",
        piece("struct @ { int a; int get() { return a + sizeof *this + EXPR; } TYPE b; };"),
        piece("@ @_object{NUM};", "static @ @_object = {NUM};"),
    ),
    "object with its class": on_host(
        "@_object.a + sizeof(@)",
        piece(
            "struct @ { int a; char b[CONST]; } @_object{NUM};",
            "struct @ { long a; }; @ @_object{NUM};",
        ),
    ),
    "static member": on_host(
        "@::count + @::limit",
        piece("struct @ { static int count; static const int limit; char a[CONST]; };"),
        piece("int @::count = NUM;"),
        piece("const int @::limit = CONST;"),
    ),
    "extern variable": on_host(
        "@_read()",
        piece("extern int @;"),
        piece("int @_read() { return @ + EXPR; }", "int @_read() { extern int @; return @; }"),
        piece("int @ = NUM;"),
    ),
    "reference and pointer": on_host(
        "@_alias + @_pointer()",
        piece("int @ = NUM;"),
        piece("int &@_alias = @;"),
        piece("int @_get() { return EXPR; }"),
        piece("int (*@_pointer)() = @_get;"),
    ),
    "lambda": on_host("@(2)", piece("auto @ = [](auto v) { return v * EXPR; };")),
    "structured bindings": on_host(
        "@_a + 10 * @_b",
        piece("auto [@_a, @_b] = std::make_pair(NUM, NUM);"),
    ),
    "library's name": Kind(
        "@",
        (piece("int @ = NUM;", "float @ = NUM;", "constexpr int @ = CONST;", "enum { @ = NUM };"),),
        is_on_host=True,
        library_names=("time", "index", "y0", "size", "data", "count", "gamma", "read", "left"),
    ),
}

KINDS = CONSTANTS | MACROS | FUNCTIONS | TEMPLATES | CLASSES | NAMESPACES | VARIABLES
