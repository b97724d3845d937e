use crate::{Project, defined, defines, facts_of};
use opforge_scan::Kind;

#[test]
fn lists_only_external_definitions() {
    let text = "void declared(); extern int elsewhere; static void a() {} namespace { void b() {} int c; }
        inline void d() {} template <class T> void e() {} const int f = 1; constexpr int g = 1; inline int h;
        namespace { struct P; } template <class> struct Box {}; Box<P> box; void take(P*) {}
        struct S { void i() {} static int count; }; static void j(); void j() {}
        namespace n::m { void real() {} extern const int k = 1; const char* p; int (*pointer)(int); } int S::count;";
    assert_eq!(defines(text), "n::m::real n::m::k n::m::p n::m::pointer S::count");
}

#[test]
fn names_members_and_operators() {
    let text = "namespace ns { inline namespace v1 { struct C { C(); ~C(); operator bool() const; int operator()(int);
        struct In; }; bool operator==(C, C); C operator>>(C, int); } }
        using namespace ns;
        C::C() {} C::~C() = default; C::operator bool() const { return true; } int C::operator()(int) { return 0; }
        struct C::In { void f(); }; void C::In::f() {}
        bool ns::operator==(C, C) { return true; } C ns::operator>>(C c, int) { return c; }";
    let names = "C::C C::~C C::operator bool C::operator() C::In::f operator== operator>>";
    assert_eq!(defines(text).replace("ns::v1::", ""), names);
    assert_eq!(defines(text).matches("ns::v1::").count(), 7);
}

#[test]
fn normalises_signatures() {
    let text = "namespace n { struct S { void m() const&; }; typedef const S* Handle; using Count = unsigned;
        template <class T, int N = 2> struct V; void S::m() const& {}
        void f(void) {} void f(const Count n, long int, Handle) {} void f(char text[], void (*)(int), ...) {}
        void f(V<S>&&, const std::vector<size_t>& = {}) {} }";
    let facts = facts_of("a.cpp", text);
    let signatures: Vec<&str> = facts.definitions.iter().map(|it| &*it.signature).collect();
    let expected = [
        "() const &",
        "()",
        "(unsigned int, long, n::S const*)",
        "(char*, void (*)(int), ...)",
        "(n::V<n::S, 2>&&, std::vector<unsigned long> const&)",
    ];
    assert_eq!(signatures, expected);
}

#[test]
fn reads_linkage_and_attributes_from_every_declaration() {
    let text = r#"namespace n { extern "C" void c(); void c() {} }
        __declspec(dllexport) void a(); void a() {}
        struct __attribute__((visibility("default"))) S { void m(); }; void S::m() {}
        [[gnu::weak]] void w() {} thread_local int t;
        #pragma GCC visibility push(default)
        void pushed() {}
        #pragma GCC visibility pop
        int plain;"#;
    let facts = facts_of("a.cpp", text);
    let rows: Vec<_> = facts
        .definitions
        .iter()
        .map(|it| (&*it.name, it.kind, it.c_linkage, it.exported, it.weak, it.place.line))
        .collect();
    let expected = [
        ("c", Kind::Function, true, false, false, 1),
        ("a", Kind::Function, false, true, false, 2),
        ("S::m", Kind::Function, false, true, false, 3),
        ("w", Kind::Function, false, false, true, 4),
        ("t", Kind::ThreadLocal, false, false, false, 4),
        ("pushed", Kind::Function, false, true, false, 6),
        ("plain", Kind::Variable, false, false, false, 8),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn c_has_its_own_keywords_and_linkage() {
    let text = "typedef struct { int class; } T; const int limit = 1; int new(T* this) { return this->class; }
        inline int both(void) { return 1; } extern int both(void); int old(a, b) int a; char* b; { return a; }";
    let facts = facts_of("a.c", text);
    assert_eq!(defined(&facts), "limit new both? old");
    assert!(facts.definitions.iter().all(|it| it.c_linkage));
}

#[test]
fn tells_an_initialiser_from_parameters() {
    assert_eq!(defines("struct S { S(int); }; const int n = 1; using T = int; S a(n), f(T), b(2), g();"), "a b");
}

#[test]
fn survives_macros_from_missing_headers() {
    let text =
        "#include <lib.h>\nLIB_API void declared(int); class LIB_API C { public: LIB_API C(); void m() LOCKS(x); };
        DECLARE_THING(a, b)
        void declared(int) {} C::C() {} void C::m() {} LIB_INLINE int hidden() { return 0; } MAYBE void unsure() {}
        TEST(a, b) { } Missing::Missing() {} void last() {}";
    assert_eq!(defines(text), "declared C::C C::m unsure? Missing::Missing? last");
}

#[test]
fn explicit_instances_are_definitions() {
    let text = "template <class T> struct B { void m(); }; template <class T> void B<T>::m() {} template struct B<int>;
        template <class T> void f(T) {} template <> void f<char>(char) {} template void f<long>(long);";
    let facts = facts_of("a.cpp", text);
    let rows: Vec<_> = facts.definitions.iter().map(|it| (&*it.name, it.weak)).collect();
    assert_eq!(rows, [("B<int>::m", true), ("f<char>", false), ("f<long>", true)]);
}

#[test]
fn finds_dynamic_initialisers() {
    let types =
        "int f(); constexpr int g() { return 1; } struct R { R(int); }; struct D { ~D(); }; struct P { int x; };
        struct K { constexpr K(int) {} }; struct Has { R r; };\n";
    let line = |text: &str| facts_of("a.cpp", &format!("{types}{text}")).dynamic_initialiser.map(|place| place.line);
    for text in [
        "int a = f();",
        "static R r(1);",
        "D d;",
        "std::string s;",
        "int* p = new int;",
        "int a = [] { return 1; }() + f();",
    ] {
        assert_eq!(line(text), Some(3), "{text}");
    }
    assert_eq!(line("__attribute__((constructor)) static void run() {}"), Some(3));
    for text in [
        "int a = g();",
        "P p{1};",
        "K k(1);",
        "int (*p)() = f;",
        "std::atomic<int> n{0};",
        "void h() { static R r(1); }",
    ] {
        assert_eq!(line(text), None, "{text}");
    }
}

#[test]
fn finds_the_singletons_that_are_reached() {
    let text = "inline int counter; inline const int constant = 1; inline int unused;
        template <class T> struct Pool { static int size; }; template <class T> int Pool<T>::size;
        inline int& registry() { static int instance; static const int fixed = 2; return instance; }
        [[gnu::visibility(\"default\")]] inline int& shared() { static int one; return one; }
        static inline int& own() { static int mine; return mine; } inline int& never() { static int no; return no; }
        int f() { static int local; return counter + constant + Pool<char>::size + registry() + shared() + own(); }";
    let facts = facts_of("a.cpp", text);
    let mut rows: Vec<_> = facts.singletons.iter().map(|it| (&*it.name, it.place.line, it.annotated)).collect();
    rows.sort();
    assert_eq!(
        rows,
        [
            ("Pool<char>::size", 2, false),
            ("counter", 1, false),
            ("registry()::instance", 3, false),
            ("shared()::one", 4, true)
        ]
    );
}

#[test]
fn duplicates_are_the_same_strong_symbol() {
    let project = Project::new(&[
        (
            "a.cpp",
            "using I = int; void same(I) {} void overloaded(int) {} [[gnu::weak]] void weak() {} extern \"C\" void c(int) {} void mangled() {}",
        ),
        (
            "b.cpp",
            "void same(const int) {} void overloaded(long) {} void weak() {}\n#ifdef __clang__\n#else\nvoid mangled() {}\n#endif",
        ),
        ("c.c", "void c(void) {} void mangled(void) {}"),
    ]);
    let scan = project.scan(&["a.cpp", "b.cpp", "c.c"]);
    let groups: Vec<_> =
        scan.duplicates.iter().map(|it| (&*scan.definition(it[0]).name, it[0].source, it[1].source)).collect();
    assert_eq!(groups, [("same", 0, 1), ("c", 0, 2)]);
}

#[test]
fn matches_a_definition_to_its_declaration_under_another_spelling() {
    let text = "struct S { void m(std::set<int>*); void n(off_t); void n(int); }; using namespace std;
        void S::m(set<int>*) {} void S::n(long) {} void f(S s) { s.m(0); }
        struct URL { class Part; }; class URL::Part { void p(); }; void URL::Part::p() {}";
    let facts = facts_of("a.cpp", text);
    assert_eq!(defined(&facts), "S::m S::n f URL::Part::p");
    assert_eq!(facts.references, []);
}

#[test]
fn what_a_linker_would_merge_is_listed_with_a_digest_of_its_body() {
    let listed = |text: &str| {
        let facts = super::facts_of("a.cpp", text);
        facts
            .inline_definitions
            .iter()
            .map(|it| (format!("{}{}", it.name, it.signature), it.digest))
            .collect::<Vec<_>>()
    };
    let ours = listed(
        "namespace n { struct Impl { int a; void m() {} }; inline int f(int) { return 1; } }
        namespace { struct Own {}; } static inline void g() {} struct Declared; void plain() {}",
    );
    let theirs = listed("namespace n { struct Impl { long a; };\ninline int f(int)  { return 1; } }");
    assert_eq!(ours.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["n::Impl", "n::f(int)"]);
    assert!(ours[0] != theirs[0] && ours[1] == theirs[1]);

    let text = "namespace n { template <class T> struct Grid {}; template struct Grid<int>; }
        template <class T> void run() {} template void run<float>(); extern template void run<int>();
        extern const int limit = 1; int count;";
    let facts = super::facts_of("a.cpp", text);
    assert_eq!(facts.instantiations, ["n::Grid".into(), "run".into()]);
    let constants = facts.definitions.iter().filter(|it| it.constant);
    assert_eq!(constants.map(|it| &*it.name).collect::<Vec<_>>(), ["limit"]);
}

#[test]
fn a_template_whose_name_ends_in_operator_is_no_operator() {
    let facts =
        super::facts_of("a.cpp", "template <class T> struct add_operator {}; template struct add_operator<int>;");
    assert_eq!(facts.instantiations, ["add_operator".into()]);
}
