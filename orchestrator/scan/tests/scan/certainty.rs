//! A certain use may stop a build, so each way for a use to vanish from the object has a case.

use crate::uses;

#[track_caller]
fn check(expected: &str, bodies: &[&str]) {
    for body in bodies {
        let text = format!(
            "int g(); [[noreturn]] inline void stop() {{ throw 1; }} constexpr bool off = false; enum {{ some = 0 }};
             struct Fatal {{ [[noreturn]] ~Fatal() {{ stop(); }} }};
             template <class F> void keep(F) {{}} int f(int n, unsigned u) {{ {body}; return 0; }}"
        );
        assert_eq!(uses(&text), expected, "{body}");
    }
}

#[test]
fn live_code_is_certain() {
    check(
        "g()",
        &[
            "if (n > 1) g()",
            "if (n) return 1; g()",
            "if (n == 1) {} else if (n == 2) {} else g()",
            "if (!off) g()",
            "for (int i = 0; i < n; ++i) g()",
            "const std::vector<int> v = {1}; for (int i = 0; i < (int) v.size(); ++i) g()",
            "if (getenv(\"X\")) g()",
            "do { if (n) break; } while (0); g()",
            "switch (n) { case 1: return 1; case 2: g(); }",
            "n && g()",
            "for (;;) { if (n) break; } g()",
            "switch (n) { case 1: break; default: return 2; } g()",
            "n ? void() : stop(); g()",
            "UNKNOWN_CHECK(n); g()",
            "n ? g() : 0",
            "[] { g(); }()",
            "auto l = [] { g(); }; l()",
            "static int once = g()",
            "try { g(); } catch (...) {}",
            "switch (0) case 0: default: if (const bool ok = n) ; else return 1; g()",
            "switch (0) case 0: default: if (g()) ; else return 1",
        ],
    );
}

#[test]
fn unevaluated_and_discarded_code_uses_nothing() {
    check(
        "",
        &[
            "sizeof(g())",
            "decltype(g()) x",
            "noexcept(g())",
            "if (0) g()",
            "if constexpr (off) g()",
            "while (false && n) g()",
            "true || g()",
            "(void)g",
            "off ? g() : 0",
        ],
    );
}

#[test]
fn code_that_may_be_dropped_is_a_guess() {
    check(
        "g()?",
        &[
            "if (sizeof(long) == 4) g()",
            "if (some) g()",
            "if (n & some) g()",
            "if (u < 0) g()",
            "if (n != n) g()",
            "if (n > INT_MAX) g()",
            "if (std::numeric_limits<unsigned>::max() < u) g()",
            "if (n && some) g()",
            "if (some) return 1; g()",
            "if (n) return 1; else return 2; g()",
            "return 1; g()",
            "stop(); g()",
            "some ? void() : stop(); g()",
            "some || (stop(), 0); g()",
            "Fatal(); g()",
            "UNKNOWN_CHECK(false); g()",
            "for (;;) {} g()",
            "while (1) { switch (n) { case 1: break; } } g()",
            "switch (n) { case 1: return 1; default: return 2; } g()",
            "char b[4]; if (!b) g()",
            "(n, g)",
            "switch (some) { case 1: g(); }",
            "auto l = [] { g(); }",
            "keep([] { g(); })",
            "UNKNOWN_MACRO(g())",
            "try {} catch (...) { g(); }",
            "struct L { int m() { return g(); } }",
            "const bool b = std::is_same<int, long>::value; if (b) g()",
        ],
    );
}

#[test]
fn unused_code_that_may_be_emitted_is_a_guess() {
    assert_eq!(uses("void g(); static void f() { g(); }"), "g()?");
    assert_eq!(uses("void g(); struct __declspec(dllexport) S { void m() { g(); } };"), "g()?");
    assert_eq!(uses("void g(); static void (*unused)() = g;"), "g()?");
    assert_eq!(uses("void g(); template <class T> void f() { g(); } inline void h() { g(); }"), "");
}

#[test]
fn a_guessed_receiver_or_overload_is_a_guess() {
    assert_eq!(uses("struct S { void rare(); }; auto make(); void f() { make().rare(); }"), "S::rare()? make()");
    assert_eq!(uses("void g(int); void g(long); void f(off_t n) { g(n); }"), "g(int)? g(long)?");
    assert_eq!(uses("#include <other.h>\nvoid g(long), h(int); void f() { g(1); h(1); }"), "g(long)? h(int)");
}

#[test]
fn a_macro_that_the_scan_cannot_see_makes_a_guess() {
    let after = |header: &str, condition: &str| {
        uses(&format!("{header}\nvoid g();\nvoid f() {{\n#if {condition}\ng();\n#endif\n}}"))
    };
    assert_eq!(after("", "!defined FEATURE"), "g()");
    assert_eq!(after("#include <vector>", "!defined FEATURE"), "g()");
    assert_eq!(after("#include \"config.h\"", "!defined FEATURE"), "g()?");
    assert_eq!(after("#include \"config.h\"", "!defined _WIN32 || FEATURE"), "g()");
    assert_eq!(after("#include <fcntl.h>", "!defined O_CLOEXEC"), "g()?");
    assert_eq!(after("", "!defined __AVX2__"), "g()?");
    assert_eq!(after("", "__GNUC__ > 5"), "g()?");
    assert_eq!(after("#ifdef __clang__\n#define FAST\n#endif", "!defined FAST"), "g()?");
    assert_eq!(
        uses("#ifdef __clang__\n#define DO(x)\n#else\n#define DO(x) x\n#endif\nvoid g(); void f() { DO(g()); }"),
        "g()?"
    );
}

#[test]
fn assert_follows_ndebug() {
    let text = "#include <cassert>\nint g(); void f() { assert(g()); }";
    assert_eq!(uses(text), "g()");
    assert_eq!(uses(&format!("#define NDEBUG\n{text}")), "");
    assert_eq!(uses("#include <assert.h>\nint g(); void f() { assert(0); g(); }"), "g()?");
}

#[test]
fn a_value_that_nothing_needs_is_a_guess() {
    let with = |body: &str| {
        uses(&format!("struct S {{ static int s() {{ return 1; }} int m; }}; extern S v; int f(int n) {{ {body}; }}"))
    };
    for body in [
        "v.m + 1",
        "return v.m, n",
        "return v.m * 0",
        "return v.m && false",
        "if (v.m > 1) do {} while (0)",
        "return v.s()",
    ] {
        assert_eq!(with(body), "v?", "{body}");
    }
    for body in ["v.m = 1", "++v.m", "return v.m * 2", "if (v.m) return 1"] {
        assert_eq!(with(body), "v", "{body}");
    }
    assert_eq!(with("enum { v }; return v"), "");
    assert_eq!(uses("[[gnu::pure]] int g(); void f() { g(); }"), "g()?");
}
