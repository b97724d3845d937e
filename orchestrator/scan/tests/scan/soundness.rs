//! Sources that look alike and are not, and uses that nothing in the text spells out.

use super::{Project, defines, facts_of, scan_one, uses};
use opforge_scan::{Abi, Scan};

fn pair(a: &str, b: &str) -> Scan {
    Project::new(&[("a.cpp", a), ("b.cpp", b)]).scan(&["a.cpp", "b.cpp"])
}

fn clash(a: &str, b: &str) -> bool {
    !pair(a, b).duplicates.is_empty()
}

#[test]
fn specialisations_are_named_with_their_arguments() {
    assert_eq!(
        defines("template<class T> T f(); template<> int f() { return 1; } template<> long f() { return 1; }"),
        "f<int> f<long>"
    );
    assert_eq!(defines("template<class T> int v = 0; template<> int v<int> = 1;"), "v<int>");
    let special = "template<class T> int f(T); template<> int f(int) { return 1; }";
    assert!(!clash(special, "int f(int) { return 1; }"));
    assert!(!clash(special, "template<class T> int f(int); template<> int f<int>(int) { return 1; }"));
    assert_eq!(pair("int f(int); int g() { return f(1); }", special).sources[0].references[0].candidates, []);
    let project = Project::new(&[("h.h", special), ("a.cpp", "#include \"h.h\""), ("b.cpp", "#include \"h.h\"")]);
    assert_eq!(project.scan(&["a.cpp", "b.cpp"]).duplicates.len(), 1);
}

#[test]
fn a_keyword_or_attribute_makes_another_type() {
    for (before, ours, theirs) in [
        ("", "_Complex float", "float"),
        ("", "float __complex__ z", "float"),
        ("", "_Atomic int", "int"),
        ("", "unsigned _BitInt(7)", "unsigned"),
        ("", "unsigned __int128", "unsigned"),
        ("", "int* __restrict*", "int**"),
        ("", "__attribute__((address_space(1))) int*", "int*"),
        ("", "UNSEEN char*", "char*"),
        ("typedef float T __attribute__((vector_size(16)));", "T", "float"),
        ("using T [[gnu::vector_size(16)]] = float;", "T", "float"),
        ("typedef int __attribute__((__mode__(DI))) T;", "T", "int"),
        ("typedef void (__vectorcall *T)();", "T", "void (*)()"),
        ("", "void (__attribute__((ms_abi)) *p)()", "void (*)()"),
        ("", "void (*)() noexcept", "void (*)()"),
        ("", "void (*)() noexcept(sizeof(int) > 1)", "void (*)()"),
    ] {
        let plain = format!("void f({theirs}) {{}}");
        assert!(clash(&plain, &plain), "{theirs}");
        assert!(!clash(&format!("{before} void f({ours}) {{}}"), &plain), "{before} {ours}");
        let scan = pair(&format!("{before} void f({ours}); void g() {{ f({{}}); }}"), &plain);
        let reference = &scan.sources[0].references[0];
        assert!(!reference.certain || reference.candidates.is_empty(), "{before} {ours}");
    }
    for parameter in ["int (&)[N]", "A<N>"] {
        let with = |value| format!("template<int> struct A; const int N = 1 + {value}; void f({parameter}) {{}}");
        assert!(!clash(&with(1), &with(2)), "{parameter}");
    }
    let facts = facts_of("a.cpp", "void f(void (*)(int) noexcept, int (&)()) noexcept {}");
    assert_eq!(&*facts.definitions[0].signature, "(void (*)(int) noexcept, int (&)())");
}

#[test]
fn a_type_may_make_a_variable_internal() {
    assert_eq!(defines("struct { int x; } v; enum { A } e; typedef struct { int x; } T; T t;"), "v? e? t");
    assert_eq!(defines("std::add_const_t<int> p = 1; auto const c = 1; decltype(c) q[1] = {1};"), "p? q?");
    assert_eq!(defines("#include \"gone.h\"\nGone g = 1; Gone* p; extern Gone e = 1;"), "g? p e");
    assert_eq!(defines("#include <string>\nstd::string s; pthread_t t; auto n = 1;"), "s t n");
}

#[test]
fn what_looks_like_a_variable_may_declare_a_function() {
    assert_eq!(defines("struct T {}; T make(); struct S { S(T); }; S s(T()); S t(make());"), "s? t");
}

#[test]
fn pragma_weak_covers_definitions_and_uses() {
    let strong = "extern \"C\" int f() { return 1; }";
    assert!(!clash(&format!("#pragma weak f\n{strong}"), strong));
    assert!(!clash(&format!("{strong} _Pragma(\"weak f\")"), strong));
    assert!(!clash("#pragma weak _Z1fv\nvoid f() {}", "void f() {}"));
    let facts = facts_of("a.c", "int o(void), p(void);\n#pragma weak o\nint a(void) { return o() + p(); }");
    let rows: Vec<_> = facts.references.iter().map(|it| (&*it.name, it.weak, it.certain)).collect();
    assert_eq!(rows, [("o", true, false), ("p", false, true)]);
}

#[test]
fn assembly_may_define_or_rename_a_symbol() {
    let user = "extern \"C\" int o(); int a() { return o(); }";
    for definer in ["asm(\".globl o\\no: ret\");", "int g() asm(\"o\"); int g() { return 1; }"] {
        assert_eq!(uses(&format!("{definer} {user}")), "o()?");
        let reference = &pair(user, definer).sources[0].references[0];
        assert_eq!((reference.candidates.len(), reference.certain), (1, false));
    }
    assert_eq!(uses("int o(); int o() asm(\"p\"); int o(); int a() { return o(); }"), "o()?");
    assert_eq!(uses("int b; extern int v __attribute__((alias(\"b\"))); int a() { return v; }"), "");
    assert_eq!(uses("int o(); int a() { asm volatile(\"nop\"); return o(); }"), "o()");
}

#[test]
fn an_unseen_base_may_hide_a_name() {
    let text = "int size(), Helper(), other(); extern int npos;
        struct V : std::string { int g(); }; int V::g() { return Helper() + ::other() + size() + npos; }";
    assert_eq!(uses("int what(); struct V : std::exception {}; void a(V& v) { v.what(); }"), "");
    assert_eq!(uses(text), "Helper() npos? other() size()?");
    assert_eq!(
        uses("int Run(); struct V : Gone { struct I { int g(); }; }; int V::I::g() { return Run(); }"),
        "Run()?"
    );
}

#[test]
fn a_condition_may_be_constant_by_algebra() {
    let under =
        |test: &str| uses(&format!("void o(); void a(int n, unsigned u, bool b, int* p) {{ if ({test}) o(); }}"));
    for test in
        ["(n & 1) == 2", "n * 0", "n != n", "*p != *p", "u < 0", "n + 1 < n", "n * 2 & 1", "n && !n", "b == 2", "0 / n"]
    {
        assert_eq!(under(test), "o()?", "{test}");
    }
    for test in ["n == 2", "n & 1", "(n & 4) != 0", "*p > 3", "n + 1 < 9", "n && b"] {
        assert_eq!(under(test), "o()", "{test}");
    }
}

#[test]
fn a_fixed_pointer_to_a_new_object_is_a_singleton() {
    let text = "struct R { int n; }; extern R outside; inline R* const global = new R;
        inline void f() { static R& r = *new R; static R* const p = new R; static auto& a = *new R();
            static const R& c = *new R; static R& o = outside; }
        R* g() { f(); return global; }";
    let mut names: Vec<_> = facts_of("a.cpp", text).singletons.iter().map(|it| it.name.to_string()).collect();
    names.sort();
    assert_eq!(names, ["f()::a", "f()::p", "f()::r", "global"]);
}

#[test]
fn a_variable_template_is_only_a_guessed_singleton() {
    let text =
        "template<class T> int v = 0; template<class T> struct P { static int n; }; template<class T> int P<T>::n;
        int f() { return v<int> + P<int>::n; }";
    let facts = facts_of("a.cpp", text);
    let rows: Vec<_> = facts.singletons.iter().map(|it| (&*it.name, it.certain)).collect();
    assert_eq!(rows, [("P<int>::n", true), ("v", false)]);
}

#[test]
fn only_an_import_or_default_visibility_shares_a_singleton() {
    let visible = "__attribute__((visibility(\"default\")))";
    for (system, mark, shared) in [
        (Abi::Msvc, "__declspec(dllimport)", true),
        (Abi::Msvc, "__declspec(dllexport)", false),
        (Abi::Mingw, visible, false),
        (Abi::Linux, visible, true),
        (Abi::Linux, "", false),
    ] {
        let text = format!(
            "struct {mark} C {{ static int f() {{ static int n; return ++n; }} }}; int g() {{ return C::f(); }}"
        );
        let project = Project::new(&[("a.cpp", &text)]);
        let mut source = project.source("a.cpp");
        source.target.abi = system;
        assert_eq!(scan_one(source).singletons[0].annotated, shared, "{system:?} {mark}");
    }
}

#[test]
fn guesses_the_calls_that_nobody_spells_out() {
    assert_eq!(uses("int o(); template<int (*F)()> int t() { return F(); } int a() { return t<o>(); }"), "o()?");
    for statement in ["p.reset();", "p = nullptr;"] {
        assert_eq!(uses(&format!("struct B {{ ~B(); }}; void a(std::unique_ptr<B>& p) {{ {statement} }}")), "B::~B()?");
    }
    assert_eq!(
        uses("struct B { bool operator==(int) const; }; int a(B& p) { return 1 != p; }"),
        "B::operator==(int) const?"
    );
    assert_eq!(
        uses("struct B { int operator<=>(int) const; }; int a(B& p) { return p < 1; }"),
        "B::operator<=>(int) const?"
    );
    assert_eq!(
        uses("int operator\"\"_k(unsigned long long); int a() { return 1_k; }"),
        "operator\"\" _k(unsigned long long)?"
    );
    assert_eq!(uses("int operator\"\"_c(char); int a() { return 'x'_c; }"), "operator\"\" _c(char)?");
}
