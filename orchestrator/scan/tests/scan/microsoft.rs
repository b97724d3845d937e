//! What decides whether a symbol crosses between DLLs.

use super::{Project, defines, scan_one, used, uses};
use opforge_scan::{Abi, Definition, Facts, Options, Scan, Source, scan};

fn for_msvc(project: &Project, name: &str) -> Source {
    let mut source = project.source(name);
    source.target.abi = Abi::Msvc;
    source
}

fn facts(text: &str) -> Facts {
    scan_one(for_msvc(&Project::new(&[("a.cpp", text)]), "a.cpp"))
}

fn pair(a: &str, b: &str) -> Scan {
    let project = Project::new(&[("a.cpp", a), ("b.cpp", b)]);
    scan(&["a.cpp", "b.cpp"].map(|name| for_msvc(&project, name)), &Options::default())
}

/// The names of the definitions that pass the test.
fn those(text: &str, test: fn(&Definition) -> bool) -> String {
    let facts = facts(&format!("#define API __declspec(dllexport)\n#define FROM __declspec(dllimport)\n{text}"));
    facts.definitions.iter().filter(|it| test(it)).map(|it| &*it.name).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_version_that_every_supported_compiler_has_is_certain() {
    let under = |condition: &str| used(&facts(&format!("void g();\nvoid f() {{\n#if {condition}\ng();\n#endif\n}}")));
    for condition in ["_MSC_VER", "_MSC_VER >= 1900", "!(_MSC_VER < 1900)", "1800 < _MSC_VER", "_MSC_VER != 1400"] {
        assert_eq!(under(condition), "g()", "{condition}");
    }
    for condition in ["_MSC_VER >= 1930", "_MSC_VER < 2000", "_MSC_VER == 1940", "-_MSC_VER < -1930"] {
        assert_eq!(under(condition), "g()?", "{condition}");
    }
    let named = "#define V (__GNUC__ * 100 + __GNUC_MINOR__)\nvoid g();\nvoid f() {\n#if V >= 400\ng();\n#endif\n}";
    assert_eq!(uses(named), "g()");
}

#[test]
fn a_class_exports_neither_its_nested_classes_nor_its_member_templates() {
    let text = "struct API A { struct B { int nested(); }; template <class T> int member(T); int plain(); };
        int A::B::nested() { return 0; } int A::plain() { return 0; }
        template <class T> int A::member(T) { return 0; } template int A::member(int);";
    assert_eq!(those(text, |it| it.dllexport), "A::plain");
    assert_eq!(those(text, |it| !it.dllexport), "A::B::nested A::member<int>");
}

#[test]
fn an_instantiation_has_the_mark_of_its_template_and_a_specialisation_has_not() {
    let text =
        "template <class T> API int f(T) { return 0; } template int f(int); template <> int f(long) { return 1; }
        template <class T> struct Box { int get(); }; template <class T> int Box<T>::get() { return 0; }
        extern template struct API Box<int>; template struct Box<int>; template struct Box<char>;";
    assert_eq!(those(text, |it| it.dllexport), "Box<int>::get f<int>");
}

#[test]
fn dllimport_is_refused_only_on_a_definition_or_a_classs_data() {
    let text = "FROM int own() { return 0; } FROM int earlier(); int earlier() { return 0; } FROM int value = 1;
        struct FROM S { static int count; int get(); }; int S::count; int S::get() { return 0; }";
    assert_eq!(those(text, |it| it.defined_as_import), "own value S::count");
}

#[test]
fn private_members_are_known() {
    let text = "class A { int a(); struct B { int b(); }; protected: int c(); public: int d(); };
        int A::a() { return 0; } int A::B::b() { return 0; } int A::c() { return 0; } int A::d() { return 0; }";
    assert_eq!(those(text, |it| it.private), "A::a A::B::b");
}

#[test]
fn struct_and_class_are_told_apart_wherever_a_name_holds_them() {
    let conflict = |declaration: &str, call: &str, definition: &str| {
        let scan = pair(&format!("{declaration} void user() {{ {call}; }}"), &format!("struct B {{}}; {definition}"));
        let (ours, theirs) = (&scan.sources[0].references[0].class_keys, &scan.sources[1].definitions[0].class_keys);
        ours.conflict(theirs).map(|(ours, theirs)| format!("{ours}, {theirs}"))
    };
    let expected = Some("class B, struct B".to_owned());
    assert_eq!(conflict("class B; void f(B*);", "f(0)", "void f(B*) {}"), expected);
    assert_eq!(conflict("class B; B* f();", "f()", "B* f() { return 0; }"), expected);
    assert_eq!(conflict("class B; extern B* v;", "v = 0", "B* v;"), expected);
    assert_eq!(conflict("class B; struct B {}; void f(B*);", "f(0)", "void f(B*) {}"), None);
    assert_eq!(conflict("class B; extern \"C\" void f(B*);", "f(0)", "extern \"C\" void f(B*) {}"), None);
}

#[test]
fn an_instance_is_certain_where_another_source_makes_exactly_that_one() {
    let declared = "template <class T> struct Box { T get(); }; template <class T> T twice(T);";
    let made = format!(
        "{declared} template <class T> T Box<T>::get() {{ return 0; }} template struct Box<int>;
        template <class T> T twice(T x) {{ return x; }} template int twice(int);"
    );
    let user = format!("{declared} void f(Box<int> a, Box<char> b) {{ a.get(); b.get(); twice(1); }}");
    assert_eq!(used(&pair(&user, &made).sources[0]), "Box<char>::get()? Box<int>::get() twice<int>(int)");
    assert_eq!(uses("void g(int); template <class T> void f(T x) { g(x); } template void f(int);"), "g(int)");
}

#[test]
fn destructors_and_tables_are_certain_where_no_compiler_can_drop_them() {
    let with = |code: &str| used(&facts(&format!("struct S {{ ~S(); }}; struct V {{ virtual int v(); }}; {code}")));
    for code in
        ["void f() { S s; }", "int f() { S s; return 1; }", "void f() { throw S(); }", "void f(S* s) { delete s; }"]
    {
        assert_eq!(with(code), "S::~S()", "{code}");
    }
    for code in ["void f() { S s; for (;;) {} }", "S f() { S s; return s; }"] {
        assert_eq!(with(code), "S::~S()?", "{code}");
    }
    assert_eq!(with("struct D : V {}; void* f() { return new D; }"), "V::v()");
}

#[test]
fn one_type_or_value_under_two_spellings_is_one() {
    let scan = pair(
        "void f(FILE*, std::string); void g(FILE* file, std::string text) { f(file, text); }",
        "void f(std::FILE*, std::basic_string<char>) {}",
    );
    assert_eq!(used(&scan.sources[0]), "f(FILE*, std::string)");
    let text =
        "enum class L { a, b }; template <L> int f(); template <int> int n(); constexpr L W = L::b; const int TWO = 2;
        template <> int f<W>() { return 0; } template <> int n<TWO * 4>() { return 0; }";
    assert_eq!(defines(text), "f<L::b> n<8>");
}

#[test]
fn a_call_of_some_overload_is_certain_unless_one_may_leave_no_symbol() {
    let is_certain = |declarations: &str, body: &str| {
        let facts = facts(&format!("#include <math.h>\n{declarations}\nvoid user() {{ {body} }}"));
        assert!(!facts.references.is_empty() && facts.references.iter().all(|it| !it.certain), "{body}");
        facts.references.iter().any(|it| it.certain_by_name)
    };
    assert!(is_certain("void put(float); void put(double);", "put(sqrt(2));"));
    assert!(is_certain("struct Sink { static void put(float); static void put(double); };", "Sink::put(sqrt(2));"));
    assert!(!is_certain("void put(float); inline void put(double) {}", "put(sqrt(2));"));
    assert!(!is_certain("void put(float); void put(double);", "if (sizeof(FILE) == 1) put(sqrt(2));"));
}

#[test]
fn a_template_whose_argument_cannot_be_deduced_is_no_candidate() {
    let text = "template <int kind> void parse(int);\ntemplate <> void parse<1>(int);\nvoid parse(int);";
    assert_eq!(uses(&format!("{text}\nvoid f() {{ parse(1); }}")), "parse(int)");
}

#[test]
fn an_assignment_through_a_reference_member_of_a_constant_calls_the_written_operator() {
    let text = "struct Part { Part& operator=(const Part&); };
        struct Value { Value& operator=(const Value&); Part part; };
        struct Entry { Value& value; };
        void f(const Entry& entry, const Value& other) { entry.value = other; }";
    assert_eq!(uses(text), "Value::operator=(Value const&)");
}

#[test]
fn another_compilers_macros_are_absent_once_the_compiler_is_known() {
    let text = "void f(), g();\nvoid user() {\n#if !defined(__clang__) && !defined(__FANCY_CC__)\nf();\n#endif
#ifndef __AVX2__\ng();\n#endif\n}";
    let project = Project::new(&[("a.cpp", text)]);
    let mut source = for_msvc(&project, "a.cpp");
    assert_eq!(used(&scan_one(source.clone())), "f()? g()?");
    source.macros.push(opforge_scan::Macro::Undefine("__clang__".to_owned()));
    assert_eq!(used(&scan_one(source)), "f() g()?");
}

#[test]
fn annotations_do_not_hide_a_declaration() {
    let text = "struct heap {};
        _Check_return_ _Ret_maybenull_ API heap* make(_In_reads_(count) const char* text, _In_ int count);
        _Use_decl_annotations_ heap* make(const char* text, int count) { return 0; }
        _Success_(return != 0) API int fill(_Out_writes_to_(size, *used) char* text, int size, _Out_ int* used) { return 0; }";
    assert_eq!(those(text, |it| it.certain && it.exported), "make fill");
    // A macro of a header that is missing need not be in capitals.
    assert_eq!(defines("struct heap; must_use heap* make() { return 0; } must_use heap& get();"), "make?");
}
