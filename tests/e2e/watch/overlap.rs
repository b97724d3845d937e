//! Saves that come while a build runs.

use super::*;

/// Its compiler notes the start and the end of each compile of an op, and waits while `hold/NAME` exists. It looks
/// through /proc, since a gate that it was seen to test for would be an input of the compile.
fn with_gates() -> Project {
    let project = Project::new(OPS);
    let body = r#"for word; do case $word in ops/*.c) op=${word#ops/} ;; esac; done
        [ -n "$op" ] || exec cc "$@"
        echo "start $op" >>../log
        while [ -e "/proc/self/root$PWD/../hold/$op" ]; do sleep 0.02; done
        cc "$@" && echo "end $op" >>../log"#;
    let compiler = project.script("../gated-cc", body);
    project.with("CC", compiler)
}

fn hold(project: &Project, op: &str) {
    project.write(&format!("../hold/{op}"), "");
}

#[track_caller]
fn await_log(project: &Project, lines: &[&str]) {
    eventually(&format!("the log was {lines:?}"), || project.read("../log").lines().eq(lines.iter().copied()));
}

fn ready(project: &Project) -> Watching<'_> {
    let watch = Watching::ready(project, &["-j", "3", "--memory", "64G"]);
    project.write("../log", "");
    watch
}

#[test]
fn a_newer_save_ends_only_the_compile_that_it_outdates() {
    let project = with_gates();
    let watch = ready(&project);
    for op in &["a.c", "b.c"] {
        hold(&project, op);
    }
    project.write("ops/a.c", op(2));
    await_log(&project, &["start a.c"]);
    project.write("ops/b.c", op(30));
    let mut log = vec!["start a.c", "start b.c"];
    await_log(&project, &log);
    // More often than the engine would try again by itself.
    for value in 40..50 {
        project.write("ops/b.c", op(value));
        log.push("start b.c");
        await_log(&project, &log);
    }
    project.edit("opforge.toml", "[defaults]", "[project]\nname = 'renamed'\n[defaults]");
    project.write("ops/c.c", op(300));
    log.extend(["start c.c", "end c.c"]);
    await_log(&project, &log);

    shell(&project, "rm ../hold/*");
    watch.rebuilds(&["ops/a.c", "ops/b.c", "ops/c.c"], 351);
    assert_eq!(project.read("../log").lines().count(), log.len() + 2);
}

#[test]
fn a_compile_is_ended_by_its_header_its_flags_and_its_removal() {
    let project = with_gates();
    let watch = ready(&project);
    hold(&project, "a.c");
    project.write("ops/a.c", op(2));
    await_log(&project, &["start a.c"]);
    let starts = || project.read("../log").matches("start a.c").count();
    project.edit("include/op.h", "add(n)", "add(2 * n)");
    eventually("the header started it again", || starts() == 2);
    project.edit("opforge.toml", "each", "defines = ['NEW']\neach");
    eventually("the flag started it again", || starts() == 3);
    shell(&project, "rm ops/a.c");
    let run = watch.next().expect(0);
    assert_eq!(project.execute(&run.artifact("demo"), &[]), "40");
    assert!(!project.read("../log").contains("end a.c"));
}

#[test]
fn a_failure_that_a_newer_save_has_mended_is_not_the_result() {
    let project = Project::new(OPS);
    let body = r#"case "$*" in *ops/a.c*) ;; *) exec cc "$@" ;; esac
        cc "$@" && exit
        echo failed >>../log
        while [ -e "/proc/self/root$PWD/../hold/a.c" ]; do sleep 0.02; done
        exit 1"#;
    let compiler = project.script("../slow-to-fail", body);
    let project = project.with("CC", compiler);
    let watch = ready(&project);
    hold(&project, "a.c");
    project.write("ops/a.c", format!("#include <new.h>\n{}", op("NEW")));
    await_log(&project, &["failed"]);
    project.write("include/new.h", "#define NEW 2");
    project.write("ops/b.c", op(30));
    watch.until(r#""subject":"ops/b.c""#);
    shell(&project, "rm ../hold/*");
    assert_eq!(project.execute(&watch.next().expect(0).artifact("demo"), &[]), "32");
}

#[test]
fn a_hazard_shows_before_the_compile_ends() {
    let project = with_gates();
    project.edit("opforge.toml", "[defaults]", "[link]\ninfer = false\n[defaults]");
    project.write("ops/b.c", format!("{}int of_b(void) {{ return 5; }}", op(20)));
    let watch = ready(&project);
    hold(&project, "a.c");
    project.write("ops/a.c", format!("int of_b(void);\n{}", op("of_b()")));
    assert_eq!(watch.until("undeclared-use").findings(), ["error undeclared-use"]);
    await_log(&project, &["start a.c"]);
    shell(&project, "rm ../hold/*");
    assert_eq!(watch.next().expect(1).actions(), ["compile ops/a.c"]);

    project.edit("opforge.toml", "infer = false", "infer = true");
    watch.rebuilds(&[], 25);
}

#[test]
fn an_interrupt_ends_the_compile_and_the_watch() {
    let project = with_gates();
    let mut watch = ready(&project);
    hold(&project, "a.c");
    project.write("ops/a.c", op(2));
    await_log(&project, &["start a.c"]);
    watch.signal("-INT");
    assert_eq!(watch.child.wait().unwrap().code(), Some(130));
    shell(&project, "rm ../hold/*");
    assert_eq!(project.output_of("demo", &[]), "22");
    await_log(&project, &["start a.c", "start a.c", "end a.c"]);
}
