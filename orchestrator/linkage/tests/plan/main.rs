//! Tables of projects, and what the plan makes of each.

mod project;

use opforge_linkage::Abi::{self, Linux, Mingw, Msvc};
use opforge_linkage::patch::Patch;
use opforge_linkage::{InlineDefinition, Place};
use project::{Planned, Project};

fn plan(abi: Abi, text: &str) -> Planned {
    Project::new(abi, text).plan()
}

#[test]
fn a_use_is_bound_as_in_the_merged_library() {
    for (why, abi, text, imports) in [
        ("its own first", Linux, "x shared >y: U.f: T.f | y shared: T.f", ""),
        ("a dependency", Linux, "x shared >y: U.f | y shared: T.f", "y:f"),
        ("one further below", Linux, "x shared >y: U.f | y shared >z: | z shared: T.f", "z:f"),
        ("the system before that", Linux, "x shared >y: U.step | y shared >z: | z shared: T.step", ""),
        ("an op before the system", Linux, "x shared >ops: U.step | a/ops shared: T.step", "a:step.a"),
        ("the host", Msvc, "h shared >ops: T.f | x/ops shared: U.f", "h:f"),
        ("a host that is a module", Linux, "h module >ops: T.f | x/ops shared: U.f", "h:f"),
        ("an override", Linux, "x shared >ops: W.f | a/ops shared: T.f", "a:f"),
        ("an override in a DLL", Mingw, "x shared >ops: W.f | a/ops shared: T.f", "a:f"),
        ("the first weak one", Linux, "h shared >ops =api: V.n | x/ops shared: V.n", "h:n"),
        ("no override from below", Linux, "x shared >y: W.f | y shared: T.f", ""),
    ] {
        let plan = plan(abi, text);
        assert_eq!((plan.imports("x").as_str(), plan.findings().as_str()), (imports, ""), "{why}");
    }
}

#[test]
fn a_library_exports_what_is_public_or_needed() {
    for (why, abi, text, exports) in [
        ("all but copies", Linux, "x shared: T.f D.v I.g", "f v"),
        ("a pattern and an import", Msvc, "x shared =api*: T.api1 T.f T.g | m exe >x: T.main U.f", "api1 f"),
        ("an op has no API", Linux, "x/ops shared: T.f", ""),
        ("an inline variable", Linux, "x shared =f: T.f u.n", "f n"),
        ("but not from a DLL", Msvc, "x shared =f: T.f u.n", "f"),
        ("an address in one library", Linux, "x shared =f: I.g address.g", ""),
        ("an address in two", Linux, "x shared =f: I.g address.g | m exe >x: T.main I.g address.g", "g"),
        ("a host's API in an op", Linux, "x shared >ops =api*: | a/ops shared: T.api1 T.f", "api1"),
        ("a program's, for a module", Linux, "x exe: T.main T.f T.g | p module: U.f", "f"),
    ] {
        assert_eq!(plan(abi, text).exports("x"), exports, "{why}");
    }
}

#[test]
fn an_explicit_instantiation_is_exported_and_a_passing_copy_is_not() {
    let mut project = Project::new(Linux, "x shared: I._ZNK4GridIiE5totalEi I._ZN3BoxIiE3getEv I._ZN4Grid4sizeEv");
    project.objects.raw[0][0].mark_instantiations(&["Grid".to_owned()]);
    assert_eq!(project.plan().exports("x"), "_ZNK4GridIiE5totalEi");
}

#[test]
fn an_explicit_instantiation_is_exported_though_its_name_contains_the_word_operator() {
    for (template, symbol) in [
        ("operators::Grid", "_ZN9operators4GridIiE3getEv"),
        ("add_operator", "_ZN12add_operatorIiE3getEv"),
        ("operator+", "_ZplIiEi1AT_"),
    ] {
        let mut project = Project::new(Linux, &format!("x shared: I.{symbol}"));
        project.objects.raw[0][0].mark_instantiations(&[template.to_owned()]);
        assert_eq!(project.plan().exports("x"), symbol);
    }
}

#[test]
fn merged_objects_follow_what_they_use_and_otherwise_their_names() {
    for (ops, order) in [
        ("c/ops object: | a/ops object: | b/ops object:", "x0 a0 b0 c0"),
        ("a/ops object: U.f | b/ops object: T.f | c/ops object:", "x0 b0 a0 c0"),
        ("a/ops object: U.f T.g | b/ops object: T.f U.g", "x0 a0 b0"),
        ("a/ops object: init reads.v T.g | b/ops object: init D.v builds.v U.g", "x0 b0 a0"),
        ("a/ops static: T.unused: T.api2: init", "x0 a2"),
    ] {
        assert_eq!(plan(Linux, &format!("x shared >ops: T.api | {ops}")).sources("x"), order, "{ops}");
    }
}

#[test]
fn the_loader_keeps_the_order_where_it_can_and_a_runner_elsewhere() {
    for (why, ops, loads, initialisers) in [
        ("no initialisers", "a/ops shared: | b/ops shared:", "", None),
        ("by name", "a/ops shared: init | b/ops shared: init", "a", None),
        ("priorities that agree", "a/ops shared: init.200 | b/ops shared: init.300", "a", None),
        ("priorities that do not", "a/ops shared: init.300 | b/ops shared: init.200", "h", Some(["_b_", "_a_"])),
        ("a cycle", "a/ops shared: init T.f U.g | b/ops shared: init T.g U.f", "a h", Some(["_a_", "_b_"])),
    ] {
        let plan = plan(Linux, &format!("h shared >ops: | {ops}"));
        assert_eq!(plan.loads("b"), loads, "{why}");
        let runner = plan.binary("h").runner.as_ref();
        assert_eq!(runner.map(|runner| runner.initialisers.len()), initialisers.map(|names| names.len()), "{why}");
        for (name, part) in runner.iter().flat_map(|runner| &runner.initialisers).zip(initialisers.iter().flatten()) {
            assert!(name.contains(part), "{why}: {name}");
        }
    }
}

#[test]
fn a_static_librarys_state_is_in_one_binary_of_a_process() {
    let library = "s static: T.next state: T.pure";
    let uses = "U.next U.pure";
    for (why, users, holders) in [
        ("the lower library", format!("x shared >s >y: {uses} | y shared >s: {uses}"), vec!["y"]),
        ("the host", format!("x shared >s >ops: {uses} | y/ops shared >s: {uses}"), vec!["x"]),
        ("a new one", format!("x shared >s: {uses} | y shared >s: {uses} | m exe >x >y: T.main"), vec!["s-shared"]),
        ("each program", format!("x exe >s: T.main {uses} | y exe >s: T.main {uses}"), vec!["x", "y"]),
    ] {
        for abi in [Linux, Msvc] {
            let plan = plan(abi, &format!("{users} | {library}"));
            let names = plan.0.binaries.iter().map(|binary| binary.name.as_str());
            assert_eq!(names.filter(|name| plan.sources(name).contains("s0")).collect::<Vec<_>>(), holders, "{why}");
            assert!(plan.sources("x").contains("s1") && plan.sources("y").contains("s1"), "{why}");
        }
    }
}

#[test]
fn what_cannot_be_mended_is_found() {
    for (abi, text, findings) in [
        (Linux, "x shared: U.absent U.puts", "unresolved-symbol"),
        (Linux, "x module: U.absent", "unresolved-symbol"),
        (Linux, "x module: U.f | m exe: T.main T.f", ""),
        (Msvc, "x module: U.f | m exe: T.main T.f", "unresolved-symbol"),
        (Linux, "x module: T.PyInit_x U.PyLong_FromLong", ""),
        (Linux, "x shared: T.f: T.f", "duplicate-symbol"),
        (Linux, "h shared >ops: U.f | a/ops shared: T.f | b/ops shared: T.f", "duplicate-symbol"),
        (Mingw, "h shared >ops: V.n | a/ops shared: D.n", "duplicate-symbol"),
        (Msvc, "x shared >y: U.v | y shared: D.v", "data-import"),
        (Msvc, "x shared >y: u.n | y shared: u.n", "split-singleton?"),
        (Linux, "x shared >y: u.n | y shared: u.n", ""),
        (Linux, "h shared >ops: U.__start_t section.t | a/ops shared: section.t", "split-section"),
        (Linux, "h shared >ops: U.__start_t section.t | a/ops object: section.t", ""),
        (Linux, "h shared >ops: init reads.v T.f | a/ops object: init D.v builds.v U.f", "init-order"),
    ] {
        assert_eq!(plan(abi, text).findings(), findings, "{text}");
    }
}

#[test]
fn a_module_may_leave_undefined_what_its_patterns_name() {
    for (pattern, findings) in [("host_*", ""), ("other_*", "unresolved-symbol")] {
        let mut project = Project::new(Linux, "x module: U.host_log");
        project.outside.undefined.push(pattern.to_owned());
        assert_eq!(project.plan().findings(), findings);
    }
}

/// Of two objects that each hold `symbol`, how many get a name of their own. A digest of 0 is no definition.
fn separated(kinds: &str, symbol: &str, (name, signature): (&str, &str), digests: [u64; 2], in_source: bool) -> usize {
    let mut project = Project::new(Linux, &format!("x {kinds}: T.main {symbol} | y {kinds}: T.main {symbol}"));
    for (objects, digest) in project.objects.iter_mut().zip(digests).filter(|(_, digest)| *digest != 0) {
        objects[0].inline_definitions.push(InlineDefinition {
            name: name.to_owned(),
            signature: signature.to_owned(),
            place: Place::default(),
            digest,
            is_in_source: in_source,
            has_namesake: in_source && digests == [1, 2],
            is_overloaded: false,
        });
    }
    let plan = project.plan();
    let patches = plan.0.binaries.iter().flat_map(|binary| binary.patches.values().flatten());
    patches.filter(|patch| matches!(patch, Patch::Separate { .. })).count()
}

#[test]
fn only_definitions_that_differ_are_kept_apart() {
    let (class, function) = (("Impl", ""), ("f", "(int)"));
    for (why, kinds, symbol, origin, digests, in_source, count) in [
        ("a member", "shared", "I._ZN4Impl3runEv", class, [1, 2], true, 1),
        ("Microsoft's member", "shared", "I.?run@Impl@@UEAAHXZ", class, [1, 2], true, 1),
        ("a template of it", "shared", "I._Z4makeI4ImplEvv", class, [1, 2], true, 1),
        ("a function's static", "shared", "u._ZZ1fiE1n", function, [1, 2], true, 1),
        ("written alike", "shared", "I._ZN4Impl3runEv", class, [1, 1], true, 0),
        ("another scope", "shared", "I._ZN2ns4Impl3runEv", class, [1, 2], true, 0),
        ("a longer name", "shared", "I._ZN5Impl23runEv", class, [1, 2], true, 0),
        ("another overload", "shared", "I._Z1fii", function, [1, 2], true, 0),
        ("two programs", "exe", "I._ZN4Impl3runEv", class, [1, 2], true, 0),
        ("one from a deep header", "shared", "I._ZN4Impl3runEv", class, [1, 0], true, 1),
        ("one only declared", "shared", "I._Z3tagI4ImplEvv", class, [1, 0], true, 0),
        ("a header's macros change code", "shared", "I._Z1fi", function, [1, 2], false, 1),
        ("and leave its state shared", "shared", "u._ZZ1fiE1n", function, [1, 2], false, 0),
    ] {
        assert_eq!(separated(kinds, symbol, origin, digests, in_source), count, "{why}");
    }
}
