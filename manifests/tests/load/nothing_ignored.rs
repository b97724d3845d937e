//! What a manifest says either takes effect or is reported.

use super::*;

#[test]
fn variables_are_filled_in_names_globs_defaults_and_the_version() {
    let text = r#"
        options = { v.default = "12", directory.default = "{{here}}/ops" }
        variables.minor = "3"
        project.version = "{{v}}.{{minor}}"
        library."k{{v}}" = { sources = "{{directory}}/Add.cpp", file."{{directory}}/A*".defines = "V={{version}}" }
        executable.e = { sources = "ops/c.c", deps = "k{{v}}", output = "e-{{v}}" }
    "#;
    let project = project(text, &[]);
    assert_eq!((names(&project), sources(&project.targets.raw[0])), (vec!["k12", "e"], vec!["ops/Add.cpp"]));
    assert_eq!(project.targets.raw[0].sources[0].settings.as_ref().unwrap().defines, ["V=12.3"]);
    assert_eq!(project.targets.raw[1].output.as_deref(), Some("e-12"));
}

#[test]
fn a_nearer_standard_leaves_that_of_the_other_language() {
    let text = "defaults.std = ['c11', 'c++14']\nprofile.release.std = 'c++17'\n\
                library.a.sources = 'ops/c.c'\nlibrary.b = { sources = 'ops/c.c', std = ['c99', 'c++11'], when.msvc.std = 'c++20' }";
    let project = project(text, &[]);
    let standards =
        project.targets.iter().flat_map(|it| [&it.settings.c_standard, &it.settings.cxx_standard]).flatten();
    assert_eq!(standards.collect::<Vec<_>>(), ["c11", "c++17", "c99", "c++20"]);
}

#[test]
#[cfg(unix)]
fn one_file_under_two_names_is_one_source() {
    let text = r#"
        library.a.sources = ["ops/Add.cpp", ".alias/Add.cpp", "ops/deep/../Add.cpp", "{{root}}/ops/Add.cpp"]
        library.b = { sources = ".alias/*.cpp", exclude = "ops/Mul.cpp" }
    "#;
    let project = project(text, &[]);
    assert_eq!([sources(&project.targets.raw[0]), sources(&project.targets.raw[1])], [["ops/Add.cpp"]; 2]);
}

#[test]
fn a_value_that_could_have_no_effect_is_refused() {
    for (text, expected) in [
        ("library.'k{{cuda}}'.sources = 'ops/c.c'", "there is no variable `cuda`"),
        ("library.k.output = 'k{{cuda}}'", "there is no variable `cuda`"),
        ("library.k.output = 'a/b'", "cannot name a target"),
        ("variables.v = 'b'\nlibrary.'a{{v}}'.kind = 'headers'\nlibrary.ab.kind = 'headers'", "both come to `ab`"),
        ("options = { a.default = 'x', b.default = '{{a}}' }", "default cannot use `a`"),
        ("import.i.defines = 'V={{toolkit.major}}'", "`toolkit.major` has no value here"),
        ("import.i = { toolkit = 'cuda', defines = 'V={{toolkit.majr}}' }", "did you mean `major`?"),
        ("library.k.cuda.flags = ''", "a flag cannot be empty"),
        ("test.t = { command = 'true', timeout = true }", "`timeout` takes text, not a switch"),
    ] {
        let error = refusal(&format!("library.k.sources = 'ops/c.c'\n{text}"), &[]);
        assert!(error.contains(expected), "{text}\ngave {error}");
    }
}

#[test]
fn a_key_that_its_kind_has_no_use_for_gets_a_warning() {
    let warnings = |keys: &str| {
        let project = project(&format!("[library.a]\n{keys}"), &[]);
        project.warnings.iter().map(|warning| warning.message.clone()).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(warnings("kind = 'headers'\ninclude = 'include'"), "`include` has no effect on a library of headers");
    assert_eq!(warnings("sources = 'ops/c.c'\nundefined = 'f'"), "`undefined` has no effect on a shared library");
    assert_eq!(
        warnings("sources = 'ops/c.c'\nkind = 'module'\nsoversion = 1"),
        "`soversion` has no effect on a module"
    );
    assert_eq!(warnings("sources = 'ops/c.c'\nkind = 'object'\nsoversion = 1\nundefined = 'f'\nabi3 = '3.9'"), "");
}
