//! What kernel libraries need: a matrix, architectures for one file, richer conditions, and Python modules.

use super::*;

/// Each compile as its source and its defines.
fn compiles(target: &Target) -> Vec<String> {
    let show = |source: &opforge_manifests::Source| {
        format!("{} {}", source.path, source.settings.as_ref().unwrap_or(&target.settings).defines.join(" "))
    };
    target.sources.iter().map(show).collect()
}

#[test]
fn a_matrix_compiles_each_source_for_each_combination() {
    let text = r#"
        options.heads.default = [64, 128]
        [library.k]
        sources = ["ops/Add.cpp"]
        matrix = { HEAD = "{{heads}}", CAUSAL = [false, true] }
        when.'HEAD >= 128'.defines = ["WIDE_{{HEAD}}"]
        when.'HEAD == 64 && CAUSAL'.exclude = "ops/Add.cpp"
        when.'HEAD == 256'.sources = "ops/Mul.cpp"
        file."Mul.cpp".when.CAUSAL.defines = "MASK"
    "#;
    assert_eq!(
        compiles(&project(text, &[]).targets.raw[0]),
        [
            "ops/Add.cpp HEAD=64 CAUSAL=false",
            "ops/Add.cpp WIDE_128 HEAD=128 CAUSAL=false",
            "ops/Add.cpp WIDE_128 HEAD=128 CAUSAL=true"
        ]
    );
    assert_eq!(
        compiles(&project(text, &[("heads", "256")]).targets.raw[0])[3],
        "ops/Mul.cpp WIDE_256 HEAD=256 CAUSAL=true MASK"
    );
    assert!(refusal(text, &[("heads", "")]).contains("`HEAD` has no value"));
}

#[test]
fn each_groups_the_compiles_by_what_it_asks() {
    let with = |keys: &str| {
        let project = project(
            &format!("[library.k]\nsources = 'ops/*.cpp'\nmatrix = {{ N = [1, 2], T = ['a::b', 'c'] }}\n{keys}"),
            &[],
        );
        let show = |it: &Target| format!("{}:{}", it.output.as_ref().unwrap_or(&it.name), it.sources.len());
        project.targets.iter().map(show).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(with("each = 'k{N}'"), "k1:4 k2:4");
    assert_eq!(with("each = '{stem}'"), "Add:4 Mul:4");
    assert_eq!(with("each = '{stem}-{{T}}'"), "Add-a_b:2 Mul-a_b:2 Add-c:2 Mul-c:2");
    assert_eq!(with("each = 'k{N}'\noutput = '{name}_cu'"), "k1_cu:4 k2_cu:4");
    assert_eq!(with("each = 'k{N}'\noutput = 'cu{N}'\nkind = 'static'"), "k:8");
}

#[test]
fn a_matrix_under_a_false_condition_is_still_checked() {
    let text = "library.a.sources = 'ops/c.c'\n[when.linux.library.k]\nmatrix.N = [1, 2]\nwhen.'N > 1'.flags = '-g'\n";
    assert_eq!(names(&project(text, &[])), ["a"]);
    assert!(refusal(&format!("{text}when.'N == 3'.flags = '-g'"), &[]).contains("`N` can never be `3`"));
}

#[test]
fn mistakes_with_a_matrix_are_refused() {
    let wide: String = (0..70).map(|index| format!("matrix.A{index} = [0, 1, 2, 3]\n")).collect();
    for (keys, expected) in [
        (&*wide, "and the limit is 4096"),
        ("matrix = [1]", "takes a table of lists"),
        ("matrix.N = [1.5]", "write the value in \"quotes\""),
        ("matrix.a-b = [1]", "cannot name a macro"),
        ("matrix.windows = [1]", "already has a meaning"),
        ("matrix.N = [1]\nwhen.'N == 1'.kind = 'static'", "`kind` is for the whole target"),
        ("matrix.N = [1]\npublic.defines = 'A={{N}}'", "`public.defines` is for the whole target"),
        ("matrix.N = [1]\neach = '{M}'", "did you mean `N`?"),
        ("matrix.T = ['a']\nwhen.'T > 1'.flags = '-g'", "compares whole numbers, and `T` is `a`"),
        ("file.'c.c'.matrix.N = [1]", "give them a library of `kind = \"object\"`"),
    ] {
        let error = refusal(&format!("[library.k]\nsources = 'ops/c.c'\n{keys}"), &[]);
        assert!(error.contains(expected), "{keys}\ngave {error}");
    }
}

#[test]
fn a_source_with_no_architecture_left_is_left_out() {
    let text = r#"
        options.archs.default = ["8.0", "9.0+PTX"]
        cuda.archs = "{{archs}}"
        library.host = { sources = "ops/c.c", deps = ["ops", "op-k", "alone"] }
        library.ops = { sources = ["ops/k.cu", "ops/Add.cpp"], each = "op-{stem}", file."*".cuda.only-archs = "90" }
        library.alone = { sources = "ops/k.cu", cuda.only-archs = "89+" }
    "#;
    let all = project(text, &[]);
    assert_eq!(names(&all), ["host", "op-k", "op-Add", "alone"]);
    assert_eq!(all.targets.raw[1].sources[0].settings.as_ref().unwrap().cuda.archs, ["90-real", "90-virtual"]);
    assert_eq!(all.targets.raw[0].settings.cuda.archs, ["80-real", "90-real", "90-virtual"]);

    let old = project(text, &[("archs", "75;80")]);
    assert_eq!((names(&old), old.targets.raw[2].kind), (vec!["host", "op-Add", "alone"], Kind::Headers));
    assert_eq!(
        old.targets.raw[0].deps.iter().map(|dependency| usize::from(dependency.target)).collect::<Vec<_>>(),
        [1, 2]
    );
    assert!(refusal(text, &[("archs", "native")]).contains("`cuda.archs` does not list them"));
}

#[test]
fn conditions_test_lists_and_versions() {
    let outcome = |condition: &str| {
        let text = format!(
            "options = {{ archs.default = ['80', '9.0+PTX'], none.default = [], n.default = 80 }}\ncuda.archs = '{{{{archs}}}}'\n\
             [library.a]\nsources = 'ops/c.c'\nwhen.'{condition}'.defines = 'YES'"
        );
        try_bytes(text.as_bytes(), &[]).map(|project| !project.targets.raw[0].settings.defines.is_empty())
    };
    for (condition, expected) in [
        (r#""80" in archs && 90 in archs && n in archs"#, true),
        (r#""8" in archs || "90a" in archs || "" in none"#, false),
        (r#"none == "" && archs != """#, true),
        (r#"cuda.version >= "12.8" && cuda.version == 12 && cuda.version < "12.10""#, true),
        (r#"cuda.version > "12.8" || cuda.version >= "12.8.100""#, false),
        (r#"cxx.family == "gcc" && sycl.version > "2030" && n < 100"#, true),
    ] {
        assert_eq!(outcome(condition), Ok(expected), "{condition}");
    }
    for (condition, expected) in [
        (r#"archs == "80""#, r#"write `"80" in archs`"#),
        (r#""80" in n"#, "`n` is not a list"),
        (r#"cuda.verison > "1""#, "did you mean `cuda.version`?"),
        (r#"cuda.version > "new""#, "`new` is not a version"),
        (r#"cxx.family == "gnu""#, "can never be `gnu`"),
        (r#"n == "{{n}}""#, "does not fill in"),
    ] {
        assert!(outcome(condition).unwrap_err().contains(expected), "{condition}");
    }
}

#[test]
fn a_public_standard_raises_that_of_each_user() {
    let text = r#"
        defaults.std = ["c11", "gnu++17"]
        library.base = { kind = "headers", public.std = "c++20" }
        library.middle = { sources = "ops/Add.cpp", public.deps = "base" }
        library.top = { sources = "ops/Add.cpp", deps = "middle" }
        library.newer = { sources = "ops/Add.cpp", deps = "base", std = "c++23" }
        library.apart = { sources = "ops/Add.cpp", deps = "top" }
    "#;
    let project = project(text, &[]);
    let standards: Vec<_> =
        project.targets.iter().map(|target| target.settings.cxx_standard.clone().unwrap()).collect();
    assert_eq!(standards, ["gnu++20", "gnu++20", "gnu++20", "c++23", "gnu++17"]);
}

#[test]
fn a_python_module_imports_python_by_itself() {
    let module = "[library.python]\nkind = 'python'\nsources = 'ops/c.c'\npackage = 'a.b'\nabi3 = '3.10'\n";
    let alone = project(module, &[]);
    assert_eq!((names(&alone), alone.targets.raw[0].kind), (vec!["python", "python_"], Kind::Module));
    assert_eq!(alone.targets.raw[0].deps[0].target, 1.into());
    assert_eq!(alone.targets.raw[0].python.clone().unwrap().abi3.unwrap().value, "3.10");
    assert_eq!(names(&project(&format!("{module}[import.own]\ntoolkit = 'python'"), &[])), ["python", "own"]);
    assert!(refusal(&module.replace("a.b", "a/b"), &[]).contains("cannot name a Python package"));
    assert!(refusal(&module.replace("3.10", "310"), &[]).contains("not a version of Python's stable ABI"));
}

#[test]
fn headers_to_precompile_keep_their_order() {
    let text =
        "defaults.pch = ['<vector>', 'b.h']\nlibrary.a = { sources = 'ops/Add.cpp', pch = ['./include/a.h', 'b.h'] }";
    assert_eq!(project(text, &[]).targets.raw[0].settings.pch, ["vector", "b.h", "include/a.h"]);
}
