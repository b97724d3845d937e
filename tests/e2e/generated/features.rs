//! The things that a program may do across its sources. Each adds code whose effect the program prints.
//!
//! A feature that draws sources which cannot do it, such as C ones for a class, adds nothing.

use fastrand::Rng;

use super::program::{BASE, HOST, Program, UTIL};
use crate::support::*;

/// Functions of the C library that a project may well define for itself.
const SYSTEM_NAMES: [&str; 6] = ["step", "advance", "index", "j0", "gamma", "link"];

const COMMON: &[fn(&mut Draw<'_>)] = &[
    call,
    call,
    initialiser,
    initialiser,
    registration,
    finaliser,
    late_destructor,
    initialiser_with_a_need,
    shared_variable,
    weak_function,
    weak_reference,
    static_library,
    private_namesakes,
    instantiation,
    virtual_call,
    exception,
    inline_address,
    thread_local,
    hidden_function,
    inline_state,
    weak_variable,
    own_class,
];
/// A refusal hides the rest of the program, so few programs get one of these.
const REFUSED: &[fn(&mut Draw<'_>)] = &[section_registry, inline_state, weak_variable];

pub(super) fn generate(target: &'static str, seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let mut program = Program::new(target, &mut rng);
    program.add(UTIL, "static int last_id;\nC int next_id(void);\nint next_id(void) { return ++last_id; }");
    // Windows loads only the libraries that something is imported from.
    program.show(BASE, "0");
    let mut draw = Draw { program: &mut program, rng, id: 0, may_be_refused: false };
    for id in 0..draw.rng.usize(2..32) {
        draw.id = id;
        COMMON[draw.rng.usize(..COMMON.len())](&mut draw);
    }
    if draw.rng.u8(..8) == 0 {
        (draw.id, draw.may_be_refused) = (99, true);
        REFUSED[draw.rng.usize(..REFUSED.len())](&mut draw);
    }
    program.finish();
    program
}

struct Draw<'a> {
    program: &'a mut Program,
    rng: Rng,
    /// Keeps this feature's names apart from those of the others.
    id: usize,
    may_be_refused: bool,
}

impl Draw<'_> {
    /// Up to `most` of the host and the ops, in any order.
    fn sources(&mut self, most: usize, only_cxx: bool) -> Vec<usize> {
        let mut sources = self.program.group();
        sources.retain(|&source| !only_cxx || self.program.sources[source].is_cxx);
        self.rng.shuffle(&mut sources);
        sources.truncate(most);
        sources
    }

    fn pair(&mut self, only_cxx: bool) -> Option<[usize; 2]> {
        self.sources(2, only_cxx).try_into().ok()
    }

    /// Has `source` run `statements` when it is loaded.
    fn at_start(&mut self, source: usize, statements: &str) {
        let id = self.id;
        let has_priority = source >= HOST && self.rng.u8(..5) == 0;
        let priority = if has_priority { format!("({})", self.rng.u16(200..204)) } else { String::new() };
        self.program.add(
            source,
            match self.program.sources[source].is_cxx && !has_priority {
                true => {
                    format!("static struct Start{id}_{source} {{ Start{id}_{source}() {{ {statements} }} }} start{id};")
                }
                false => {
                    format!("__attribute__((constructor{priority})) static void start{id}(void) {{ {statements} }}")
                }
            },
        );
    }
}

fn call(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(false), draw.id) else { return };
    // gold exports some names of the C library against a version script, and a merged library then calls the system's.
    let is_gold = draw.program.link_flags.iter().any(|flag| flag.ends_with("gold"));
    let name = SYSTEM_NAMES.get(id).filter(|_| !is_gold).map_or(format!("function{id}"), |name| (*name).to_owned());
    draw.program.add(provider, format!("C int {name}(int);\nint {name}(int x) {{ return x + {id}; }}"));
    draw.program.import(user, provider, format!("C int {name}(int);"));
    draw.program.show(user, &format!("{name}(100)"));
}

fn initialiser(draw: &mut Draw<'_>) {
    let mut sources = draw.sources(3, false);
    sources.extend([BASE, UTIL].into_iter().filter(|_| draw.rng.u8(..4) == 0));
    for source in sources {
        draw.at_start(source, &format!("say(\"start{}\", {source});", draw.id));
    }
}

/// The host's initialiser would wipe whatever was registered before it.
fn registration(draw: &mut Draw<'_>) {
    let id = draw.id;
    let registry = format!(
        "static int all{id};\nC void enrol{id}(int);\nvoid enrol{id}(int op) {{ all{id} = all{id} * 10 + op; }}"
    );
    draw.program.add(HOST, registry);
    if draw.rng.bool() {
        draw.at_start(HOST, &format!("all{id} = zero + 1;"));
    }
    for op in draw.program.ops() {
        draw.program.import(op, HOST, format!("C void enrol{id}(int);"));
        draw.at_start(op, &format!("enrol{id}({op});"));
    }
    draw.program.show(HOST, &format!("all{id}"));
}

fn finaliser(draw: &mut Draw<'_>) {
    let id = draw.id;
    let mut sources = draw.sources(3, false);
    sources.extend([BASE, UTIL].into_iter().filter(|_| draw.rng.u8(..4) == 0));
    for source in sources {
        let say = format!("say(\"end{id}\", {source});");
        if draw.program.sources[source].is_cxx && draw.rng.u8(..4) > 0 {
            draw.program
                .add(source, format!("static struct End{id}_{source} {{ ~End{id}_{source}() {{ {say} }} }} end{id};"));
        } else if draw.program.target != MSVC && source >= HOST {
            let priority = if draw.rng.u8(..4) == 0 { format!("({})", draw.rng.u16(200..204)) } else { String::new() };
            draw.program
                .add(source, format!("__attribute__((destructor{priority})) static void end{id}(void) {{ {say} }}"));
        }
    }
}

fn late_destructor(draw: &mut Draw<'_>) {
    let id = draw.id;
    for source in draw.sources(2, true) {
        let class = format!("struct Late {{ ~Late() {{ say(\"late{id}\", {source}); }} }}");
        draw.program.add(source, format!("static int late{id}() {{ static {class} late; return {source}; }}"));
        draw.program.show(source, &format!("late{id}()"));
    }
}

/// One op's initialiser reads what another's has built.
fn initialiser_with_a_need(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(true), draw.id) else { return };
    if user == HOST || provider != HOST && draw.program.reaches(provider, user) {
        return;
    }
    let built = format!("static int built{id} = zero + {id} + 1;\nint get{id}() {{ return built{id}; }}");
    draw.program.add(provider, built);
    draw.program.import(user, provider, format!("int get{id}();\nstatic int read{id} = get{id}() * 2;"));
    draw.program.show(user, &format!("read{id}"));
    draw.program.needs.push((user, provider));
}

fn shared_variable(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(false), draw.id) else { return };
    // Microsoft's compilers need `dllimport`, which the merged library could not have.
    if draw.program.target == MSVC {
        return;
    }
    draw.program.add(provider, format!("C int variable{id};\nint variable{id} = {id};"));
    draw.program.import(user, provider, format!("C int variable{id};"));
    draw.program.show(user, &format!("++variable{id}"));
    draw.program.show(provider, &format!("variable{id}"));
}

/// One or two weak definitions, and perhaps a strong one.
fn weak_function(draw: &mut Draw<'_>) {
    let id = draw.id;
    // With two, lld-link and mingw's ld each choose in their own way.
    let most = if draw.program.target == LINUX { 3 } else { 2 };
    let is_overridden = draw.program.target != LINUX || draw.rng.bool();
    for (index, source) in draw.sources(most, false).into_iter().enumerate() {
        let weak = if is_overridden && index == 0 { "" } else { "__attribute__((weak))" };
        draw.program
            .add(source, format!("C int backend{id}(void);\n{weak} int backend{id}(void) {{ return {source}; }}"));
        draw.program.show(source, &format!("backend{id}()"));
    }
}

fn weak_reference(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(false), draw.id) else { return };
    let declaration = format!("C __attribute__((weak)) int optional{id}(void);");
    if draw.program.target != LINUX || draw.rng.bool() {
        draw.program.add(provider, format!("C int optional{id}(void);\nint optional{id}(void) {{ return 7; }}"));
        draw.program.import(user, provider, declaration);
    } else {
        draw.program.add(user, declaration);
    }
    draw.program.show(user, &format!("optional{id} ? optional{id}() : -1"));
}

fn weak_variable(draw: &mut Draw<'_>) {
    let id = draw.id;
    if draw.program.target != LINUX {
        if !draw.may_be_refused || draw.program.target == MSVC {
            return;
        }
        draw.program.refusals.push("split-singleton");
    }
    let is_common = draw.program.target != LINUX || draw.rng.bool();
    for source in draw.sources(3, false) {
        let definition = match is_common {
            true if draw.program.sources[source].is_cxx => continue,
            true => format!("__attribute__((common)) int tally{id};"),
            false => format!("C int tally{id};\n__attribute__((weak)) int tally{id} = {source};"),
        };
        draw.program.add(source, definition);
        draw.program.show(source, &format!("++tally{id}"));
    }
}

fn static_library(draw: &mut Draw<'_>) {
    let mut sources = draw.sources(3, false);
    sources.extend(draw.program.util_users.iter().filter(|&&user| user == BASE));
    for source in sources {
        draw.program.add(source, "C int next_id(void);");
        draw.program.show(source, "next_id()");
    }
}

/// A library under the host has a function of the same name as one that the merged library keeps to itself.
fn private_namesakes(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(false), draw.id) else { return };
    let definition = |value: usize| {
        format!("C int helper{id}(void);\n__attribute__((noinline)) int helper{id}(void) {{ return zero + {value}; }}")
    };
    draw.program.add(BASE, definition(BASE));
    draw.program.add(provider, definition(provider));
    draw.program.import(user, provider, format!("C int helper{id}(void);"));
    for source in [BASE, provider, user] {
        draw.program.show(source, &format!("helper{id}()"));
    }
}

fn instantiation(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(true), draw.id) else { return };
    let template = format!("template <int N> int kernel{id}(int x) {{ return N * x; }}");
    draw.program.add(provider, format!("{template}\ntemplate int kernel{id}<64>(int);"));
    draw.program.import(user, provider, format!("template <int N> int kernel{id}(int);"));
    draw.program.show(user, &format!("kernel{id}<64>(2)"));
}

fn virtual_call(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(true), draw.id) else { return };
    let class = format!("struct Shape{id} {{ virtual int sides(); }};\nShape{id} *make{id}();");
    let made = format!("int Shape{id}::sides() {{ return 3; }}\nShape{id} *make{id}() {{ return new Shape{id}; }}");
    draw.program.add(provider, format!("{class}\n{made}"));
    let derived =
        format!("struct Square{id} : Shape{id} {{ int sides() override {{ return Shape{id}::sides() + 1; }} }};");
    draw.program.import(user, provider, format!("{class}\n{derived}"));
    draw.program.show(user, &format!("make{id}()->sides() * 10 + static_cast<Shape{id} *>(new Square{id})->sides()"));
}

fn exception(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(true), draw.id) else { return };
    if draw.program.target == MSVC {
        return;
    }
    let class = format!("template <class T> struct Error{id} {{ T code; }};\nvoid fail{id}();");
    draw.program.add(provider, format!("{class}\nvoid fail{id}() {{ throw Error{id}<int>{{{id}}}; }}"));
    let catch = format!("try {{ fail{id}(); }} catch (Error{id}<int> &error) {{ return error.code; }} return -1;");
    draw.program.import(user, provider, format!("{class}\nstatic int catch{id}() {{ {catch} }}"));
    draw.program.show(user, &format!("catch{id}()"));
}

fn inline_address(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(true), draw.id) else { return };
    if draw.program.target != LINUX {
        return;
    }
    let (tag, definition) = match draw.rng.bool() {
        true => (format!("tag{id}<int>"), format!("template <class T> void tag{id}() {{}}")),
        false => (format!("tag{id}"), format!("inline void tag{id}() {{}}")),
    };
    draw.program.add(provider, format!("{definition}\nvoid (*address{id}())() {{ return {tag}; }}"));
    draw.program.import(user, provider, format!("{definition}\nvoid (*address{id}())();"));
    draw.program.show(user, &format!("address{id}() == &{tag}"));
}

fn thread_local(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(true), draw.id) else { return };
    if draw.program.target != LINUX {
        return;
    }
    let value = if draw.rng.bool() { "zero + 5" } else { "5" };
    draw.program.add(provider, format!("thread_local int local{id} = {value};"));
    draw.program.import(user, provider, format!("extern thread_local int local{id};"));
    draw.program.show(user, &format!("++local{id}"));
    draw.program.show(provider, &format!("local{id}"));
}

fn hidden_function(draw: &mut Draw<'_>) {
    let (Some([user, provider]), id) = (draw.pair(false), draw.id) else { return };
    if draw.program.target != LINUX {
        return;
    }
    let hidden = "__attribute__((visibility(\"hidden\")))";
    draw.program.add(provider, format!("C {hidden} int inner{id}(void);\nint inner{id}(void) {{ return {id}; }}"));
    let as_seen = if draw.rng.bool() { hidden } else { "" };
    draw.program.import(user, provider, format!("C {as_seen} int inner{id}(void);"));
    draw.program.show(user, &format!("inner{id}()"));
}

fn inline_state(draw: &mut Draw<'_>) {
    let id = draw.id;
    if draw.program.target != LINUX {
        if !draw.may_be_refused {
            return;
        }
        draw.program.refusals.push("split-singleton");
    }
    let start = format!("(say(\"inline{id}\", 0), 10)");
    let (definition, variable) = match draw.rng.u8(..3) {
        0 => (format!("inline int &count{id}() {{ static int n = {start}; return n; }}"), format!("count{id}()")),
        1 => (format!("inline int count{id} = {start};"), format!("count{id}")),
        _ => (
            format!(
                "template <class T> struct Count{id} {{ static int n; }};\ntemplate <class T> int Count{id}<T>::n = {start};"
            ),
            format!("Count{id}<int>::n"),
        ),
    };
    for source in draw.sources(3, true) {
        draw.program.add(source, &definition);
        draw.program.show(source, &format!("++{variable}"));
    }
}

fn section_registry(draw: &mut Draw<'_>) {
    if draw.program.target != LINUX {
        return;
    }
    draw.program.refusals.push("split-section");
    for source in draw.program.group() {
        draw.program.add(source, "static int entry __attribute__((used, retain, section(\"entries\"))) = 1;");
    }
    draw.program.add(HOST, "C int __start_entries[], __stop_entries[];");
    draw.program.show(HOST, "__stop_entries - __start_entries");
}

/// Here opforge departs from the plain tools, for which each class gets another name.
fn own_class(draw: &mut Draw<'_>) {
    let definition = match draw.rng.bool() {
        true => "struct Own { virtual int run() { return VALUE; } };\nOwn *volatile made_ID_VALUE;",
        false => "inline int Own() { static int calls; return VALUE + ++calls; }",
    };
    let run = if definition.starts_with("struct") { "(made_ID_VALUE = new Own)->run()" } else { "Own()" };
    let id = draw.id.to_string();
    for source in draw.sources(3, true) {
        let spell = |text: &str| text.replace("Own", "Own_ID").replace("ID", &id).replace("VALUE", &source.to_string());
        draw.program.add(source, spell(&format!("#ifdef PLAIN\n#define Own Own_VALUE\n#endif\n{definition}")));
        draw.program.show(source, &spell(run));
    }
}
