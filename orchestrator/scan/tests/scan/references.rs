use crate::{Project, facts_of, scan_one, used, uses};
use opforge_scan::{Abi, Kind, Source, Target};

#[test]
fn gives_the_way_through_inline_bodies() {
    let project = Project::new(&[
        (
            "h.h",
            "namespace n {\n__declspec(dllimport) int properties();\ninline int size() { return properties(); }\n\
                 template <class T> int groups(T) { return size(); }\nvoid other(); inline void unused() { other(); } }",
        ),
        ("a.cpp", "#include \"h.h\"\nstatic int helper() {\n return n::groups(1); }\nint f() { return helper(); }"),
        ("b.cpp", "namespace n { int properties() { return 1; } int properties(int) { return 2; } }"),
        ("c.cpp", "int properties() { return 0; } namespace n { int properties() { return 1; } }"),
    ]);
    let scan = project.scan(&["a.cpp", "b.cpp", "c.cpp"]);
    let [reference] = &scan.sources[0].references[..] else { panic!("{}", used(&scan.sources[0])) };
    let chain: Vec<_> = reference.chain.iter().map(|step| (&*step.name, step.place.line)).collect();
    assert_eq!(chain, [("n::groups", 4), ("n::size", 3)]);
    assert_eq!(reference.place.to_string(), format!("{}:3", project.path("a.cpp").display()));
    assert_eq!(reference.declaration.as_ref().unwrap().to_string(), format!("{}:2", project.path("h.h").display()));
    let candidates: Vec<_> = reference.candidates.iter().map(|id| (id.source, id.definition)).collect();
    assert_eq!(candidates, [(1, 0), (2, 1)]);
    assert!(reference.certain && reference.dllimport && !reference.from_device);
}

#[test]
fn looks_names_up_as_the_compiler_does() {
    assert_eq!(uses("void f(); namespace a { void f(); namespace b { void g() { f(); } } }"), "a::f()");
    assert_eq!(
        uses(
            "namespace a { void f(); void g(); } namespace b = a; using b::f; void h() { using namespace a; f(); g(); }"
        ),
        "a::f() a::g()"
    );
    assert_eq!(uses("namespace a { struct S {}; void f(S); } void g(a::S s) { f(s); }"), "a::f(a::S)");
    assert_eq!(
        uses(
            "int idx(int); struct S { int idx(int) { return 0; } }; void g(S s, int (*idx)(int)) { idx(1); s.idx(1); }"
        ),
        ""
    );
    assert_eq!(uses("void f(long); void g() { f(1); } void f(int);"), "f(long)");
    assert_eq!(uses("void g() { extern int v; void local(int); local(v); }"), "local(int) v");
    assert_eq!(uses("void f(); void g() { f(); } void f() {}"), "");
}

#[test]
fn chooses_among_overloads() {
    let all = "struct S {}; void f(int); void f(double); void f(const char*); void f(const S&); void f(int, int);";
    assert_eq!(
        uses(&format!("{all} void g(S s) {{ f(1.0); f(\"x\"); f(s); f(1, 2); }}")),
        "f(S const&) f(char const*) f(double) f(int, int)"
    );
    assert_eq!(uses(&format!("{all} void g(short n) {{ f(n); }}")), "f(int)?");
    assert_eq!(uses("struct S { void m(); void m() const; }; void g(const S& s) { s.m(); }"), "S::m() const?");
}

#[test]
fn follows_the_types_of_receivers() {
    let text = "struct A { void a(); void b(); void c(); void d(); void e(); }; struct Other { void a(); };
        template <class T> struct Ptr { T* operator->() const { return p; } T* p; };
        struct B : A { A& get(); A field; };
        void f(B b, Ptr<A> p, std::vector<std::unique_ptr<A>>& all) {
            b.a(); auto& x = b.get(); x.b(); b.field.c(); p->d(); for (auto& it : all) it->e(); }";
    assert_eq!(uses(text), "A::a() A::b() A::c() A::d() A::e() B::get()");
}

#[test]
fn instantiates_templates() {
    let text = "struct A { void run(); }; struct B { void run(); }; struct C { static void make(); };
        template <class T> void call(T& t) { t.run(); } template <class T> struct Box { void go() { T::make(); } void no() { T::no(); } };
        void f(A a) { call(a); Box<C>().go(); }";
    assert_eq!(uses(text), "A::run() C::make()");
    let special =
        "void any(); template <class T> void f(T) { any(); } template <> void f<int>(int); void g() { f(1); }";
    assert_eq!(uses(special), "f<int>(int)");
    let forwarded =
        "void sink(int, char); template <class... A> void pass(A... a) { sink(a...); } void g() { pass(1, 'c'); }";
    assert_eq!(uses(forwarded), "sink(int, char)");
}

#[test]
fn follows_constructors_and_destructors() {
    let text = "struct M { M(); ~M(); }; struct Base { Base(int); }; int seed();
        struct S : Base { S() : Base(1) {} M m; int n = seed(); }; void f() { S s; }";
    assert_eq!(uses(text), "Base::Base(int) M::M() M::~M() seed()");
    assert_eq!(
        uses("struct S { S(int); S(const S&); }; void take(S); void f(S& s) { take(1); take(s); }"),
        "S::S(S const&)? S::S(int)? take(S)"
    );
    assert_eq!(uses("struct S { S(int, int); }; auto f() { return std::make_unique<S>(1, 2); }"), "S::S(int, int)");
    assert_eq!(uses("struct S { S(); ~S(); }; void f(S* p, S& r) { S* q = p; S& s = r; }"), "");
}

#[test]
fn follows_operators_and_default_arguments() {
    let text = "struct V { V& operator+=(int); int operator[](int); explicit operator bool() const; };
        bool operator==(const V&, const V&); bool operator!=(const V&, const V&);
        void f(V& a) { a += 1; a[0]; if (a) a == a; 1 != 2; }";
    assert_eq!(
        uses(text),
        "V::operator bool() const? V::operator+=(int) V::operator[](int) operator==(V const&, V const&)"
    );
    let defaults = "int one(), two(); inline void f(int = one(), int = two()) {} void g() { f(0); }";
    assert_eq!(uses(defaults), "two()");
}

#[test]
fn a_virtual_call_needs_only_the_table() {
    let class = "struct B { virtual void key(); virtual void other(); }; struct D : B { void key(); };";
    assert_eq!(uses(&format!("{class} void f(B* b, D& d) {{ b->key(); d.key(); }}")), "");
    assert_eq!(uses(&format!("{class} void f(D& d) {{ d.B::other(); }}")), "B::other()");

    let project = Project::new(&[
        ("a.cpp", &format!("{class} B* f() {{ return new B; }}")),
        ("b.cpp", &format!("{class} void B::key() {{}}")),
    ]);
    let scan = project.scan(&["a.cpp", "b.cpp"]);
    let table = &scan.sources[0].references[0];
    assert_eq!((&*table.name, table.kind, table.candidates[0].source), ("B", Kind::Vtable, 1));
    assert_eq!(used(&scan.sources[1]), "B::other()?");
    let msvc = Target { abi: Abi::Msvc, ..Target::default() };
    assert_eq!(used(&scan_one(Source { target: msvc, ..project.source("a.cpp") })), "B::key() B::other()");
}

#[test]
fn lists_variables_but_not_constants() {
    let text = "extern int a; extern thread_local int b; struct S { static int c; static const int d = 1; int e; };
        enum { g }; void h(); void (*table[])() = { h }; int f(S s) { return a + b + S::c + S::d + s.e + g; }";
    let facts = facts_of("a.cpp", text);
    assert_eq!(used(&facts), "S::c a b h()");
    let kinds: Vec<Kind> = facts.references.iter().map(|it| it.kind).collect();
    assert_eq!(kinds, [Kind::Variable, Kind::Variable, Kind::ThreadLocal, Kind::Function]);
}

#[test]
fn language_linkage_must_agree() {
    let project = Project::new(&[
        ("a.cpp", "extern \"C\" void plain(int); void mangled(); void f() { plain(1); mangled(); }"),
        ("b.c", "void plain(int n) {} void mangled(void) {}"),
    ]);
    let scan = project.scan(&["a.cpp", "b.c"]);
    let rows: Vec<_> =
        scan.sources[0].references.iter().map(|it| (&*it.name, it.c_linkage, it.candidates.len())).collect();
    assert_eq!(rows, [("mangled", false, 0), ("plain", true, 1)]);
}

#[test]
fn keeps_what_missing_headers_hide_as_guesses() {
    let text = "#include <host.h>\nvoid kernel(); void inner(); REGISTER(stub, &kernel);
        IMPL(op)(int n) { inner(); } int f() { return at::xpu::properties(0) + std::max(1, 2); }";
    let facts = facts_of("a.cpp", text);
    assert_eq!(used(&facts), "at::xpu::properties? inner()? kernel()?");
    assert_eq!(facts.references.iter().filter(|it| it.declaration.is_none()).count(), 1);
    assert_eq!(uses("void g(); void f() { const ElfW(Sym)* s = 0; __attribute__((x)); g(); }"), "g()");
}
