//! A generator runs again when anything that it read has changed, whether or not the manifest says so.

use crate::observed::ObservedProject;
use crate::support::fixtures::{program, until};
use crate::support::{Project, requires};

/// `gen.sh` runs `body`, which must print the program's value.
fn generated(body: &str, more: &str) -> Project {
    let table = format!(
        "deps = ['g']\n        [generate.g]\n        command = ['sh', 'gen.sh']\n        stdout = 'g.h'\n        {more}"
    );
    let project = program(&table);
    project.write("value.h", "#include \"g.h\"");
    project.write("gen.sh", format!("printf '#define VALUE '\n{body}\n"));
    project
}

#[test]
fn what_it_reads_lists_or_seeks_counts() {
    let cases = [
        ("cat specs/.hidden", "mkdir -p specs; echo $N > specs/.hidden"),
        ("ls specs | wc -l", "mkdir -p specs; touch specs/$N"),
        ("find specs -type f | wc -l", "mkdir -p specs/deep/er; touch specs/deep/er/$N"),
        ("[ -e flag ] && echo 2 || echo 1", "[ $N = 1 ] || touch flag"),
        ("[ -d directory ] && echo 2 || echo 1", "[ $N = 1 ] || mkdir directory"),
        ("cd now; cat value", "mkdir v$N; echo $N > v$N/value; ln -sfn v$N now"),
        ("cat $(realpath now)/value", "mkdir v$N; echo $N > v$N/value; ln -sfn v$N now"),
        ("cat ../outside", "echo $N > ../outside"),
        ("chmod +x tool; ./tool", "printf '#!/bin/sh\\necho %s' $N > tool"),
        ("cp value scratch; cat scratch; rm scratch", "echo $N > value"),
    ];
    for (body, step) in cases {
        generated(body, "").follows(step);
    }
}

#[requires(python)]
#[test]
fn a_module_that_its_script_imports_counts_and_the_script_runs_once() {
    let project = generated("echo >> ../runs; python3 tools/gen.py", "").with("PYTHONDONTWRITEBYTECODE", "");
    project.write("tools/gen.py", "import table\nprint(table.VALUE)");
    for (value, runs) in [("1", 1), ("22", 2)] {
        project.write("tools/table.py", format!("VALUE = {value}"));
        project.converges_on(value);
        assert_eq!(project.read("../runs").len(), runs);
    }
}

#[test]
fn one_that_searches_the_whole_project_comes_to_rest() {
    let project = generated("grep -rl 'op:[0-9]' . | wc -l", "");
    for value in ["1", "2"] {
        project.write(&format!("ops/{value}"), format!("op:{value}"));
        project.converges_on(value);
    }
}

#[test]
fn an_inherited_variable_counts_and_an_equal_result_stops_the_rebuild() {
    for observe in ["1", "0"] {
        let project =
            generated("expr $LEVEL + 0", "inputs = ['gen.sh']").with("OPFORGE_OBSERVE", observe).with("LEVEL", "1");
        project.converges_on("1");
        let project = project.with("LEVEL", "01");
        assert!(project.reasons().contains("it may read the variable LEVEL"));
        assert_eq!(project.build(&[]).actions(), ["generate g"]);
        // That change had no effect, but the script names the variable.
        project.with("LEVEL", "2").converges_everywhere_on("2");
    }
}

#[test]
fn a_variable_that_changes_at_every_prompt_costs_one_run() {
    let mut project = generated("echo 1", "");
    project.converges_on("1");
    project = project.with("OLDPWD", "/usr").with("SHLVL", "7");
    project.is_up_to_date();
    for (serial, actions) in [("1", &["generate g"][..]), ("2", &[]), ("3", &[])] {
        project = project.with("PROMPT_SERIAL", serial);
        assert_eq!(project.build(&[]).actions(), actions);
    }
    project.edit("gen.sh", "echo 1", "echo $PROMPT_SERIAL");
    project.converges_on("3");
    project.with("PROMPT_SERIAL", "4").converges_on("4");
}

#[test]
fn a_script_that_is_saved_while_it_runs_is_run_again_and_stays_an_input() {
    for observe in ["1", "0"] {
        let script = "echo 1; touch ../started; until [ -e ../go ]; do sleep 0.01; done";
        let project = generated(script, "inputs = ['main.c']").with("OPFORGE_OBSERVE", observe);
        let mut build = project.start("../log", &[]);
        until("the generator", || project.root.join("../started").exists());
        project.shell("sed -i 's/echo 1/echo 2/' gen.sh; touch ../go");
        assert_eq!(build.code(), Some(0));
        assert_eq!(project.shell("build/*/release/bin/app"), "2");
        project.edit("gen.sh", "echo 2", "echo 3");
        project.converges_on("3");
    }
}

#[test]
fn unobserved_it_runs_in_each_build_unless_it_says_what_it_reads() {
    let project = generated("cat specs/.hidden", "").unobserved();
    project.write("specs/.hidden", "1");
    project.write("specs/plain", "");
    project.build(&[]);
    for _ in 0..3 {
        assert_eq!(project.build(&[]).actions(), ["generate g"]);
    }
    assert!(project.reasons().contains("neither `inputs` nor a `depfile`"));
    project.write("opforge.toml", project.read("opforge.toml") + "inputs = ['specs']");
    project.follows("echo $N > specs/.hidden");
}

#[test]
fn opforge_may_be_run_by_a_generator() {
    let project = generated(&format!("'{}' run -C inner", crate::support::OPFORGE), "");
    project.add("--- inner/opforge.toml\nexecutable.inner.sources = 'inner.c'");
    project.write("inner/inner.c", "#include <stdio.h>\n#include \"n.h\"\nint main(void) { printf(\"%d\", N); }");
    project.follows("echo \"#define N $N\" > inner/n.h");
}
