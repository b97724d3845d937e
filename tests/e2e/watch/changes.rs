//! The kinds of change that are followed, with events and by polling.

use super::*;

const MODES: [&[&str]; 2] = [&[], &["--poll"]];

#[test]
fn a_save_rebuilds_one_op_however_the_editor_writes() {
    for mode in MODES {
        let project = Project::new(OPS);
        let watch = Watching::ready(&project, mode);
        project.write("ops/a.c", op(2));
        let run = watch.rebuilds(&["ops/a.c"], 22);
        assert_eq!(run.subjects("link"), ["op-a"]);
        assert_eq!(run.events("changed")[0]["paths"][0], project.root.join("ops/a.c").to_str().unwrap());
        let saves =
            ["mv new ops/a.c", "mv ops/a.c ops/a.c~; cp new ops/a.c; rm ops/a.c~", "rm ops/a.c; cp -p new ops/a.c"];
        for (value, save) in (3..).zip(saves.iter().chain(&saves)) {
            project.write("new", op(value));
            shell(&project, save);
            watch.rebuilds(&["ops/a.c"], 20 + value);
        }
    }
}

#[test]
fn headers_are_followed_outside_the_project_through_links_and_where_they_would_shadow() {
    for mode in MODES {
        let project = Project::new(OPS);
        project.write("../one/value.h", "#define VALUE 1");
        project.write("../two/text", "#define VALUE 3");
        shell(&project, "ln -s one ../sdk; ln -s text ../two/value.h");
        project.edit("opforge.toml", r#""include"]"#, r#""include", "../sdk"]"#);
        project.write("ops/a.c", format!("#include <value.h>\n{}", op("VALUE")));
        let watch = Watching::ready(&project, mode);

        project.write("../one/value.h", "#define VALUE 2");
        watch.rebuilds(&["ops/a.c"], 22);
        shell(&project, "ln -sfn two ../sdk");
        watch.rebuilds(&["ops/a.c"], 23);
        project.write("../two/text", "#define VALUE 4");
        watch.rebuilds(&["ops/a.c"], 24);
        project.write("near/value.h", "#define VALUE 5");
        watch.rebuilds(&["ops/a.c"], 25);
    }
}

#[test]
fn ops_and_their_directories_come_and_go() {
    for mode in MODES {
        let project = Project::new(OPS);
        let watch = Watching::ready(&project, mode);
        project.write("ops/c.c", op(300));
        watch.rebuilds(&["ops/c.c"], 321);
        project.write("ops/deep/er/d.c", op(4000));
        watch.rebuilds(&["ops/deep/er/d.c"], 4321);
        shell(&project, "rm ops/c.c");
        watch.rebuilds(&[], 4021);
        assert!(!project.built("lib/libop-c.so").exists());
        shell(&project, "mv ops/deep ops/moved");
        watch.rebuilds(&["ops/moved/er/d.c"], 4021);

        // The same names, in directories that no watch is on.
        shell(&project, "cp -r ops/moved copy; sed -i s/4000/5000/ copy/er/d.c; rm -r ops/moved; mv copy ops/moved");
        watch.rebuilds(&["ops/moved/er/d.c"], 5021);
        project.write("ops/moved/er/d.c", op(6000));
        watch.rebuilds(&["ops/moved/er/d.c"], 6021);
        shell(&project, "rm -r ops/moved");
        watch.rebuilds(&[], 21);
    }
}

#[test]
fn a_broken_manifest_shows_its_error_and_waits() {
    let project = Project::new(OPS);
    project.edit("opforge.toml", "each", "eech");
    project.write("ops/a.c", op("VALUE + 0"));
    let watch = Watching::start(&project, &[]);
    assert_eq!(watch.next().expect(1).diagnostic("manifest")["line"], 7);
    project.edit("opforge.toml", "eech", "defines = ['VALUE=2']\neach");
    watch.next().expect(0);
    project.edit("opforge.toml", "VALUE=2", "VALUE=3");
    watch.rebuilds(&["ops/a.c", "ops/b.c"], 23);

    project.edit("opforge.toml", r#""host.c""#, r#""host.c", "more/*.c""#);
    watch.next().expect(1).diagnostic("manifest");
    project.write("more/extra.c", "int extra;");
    watch.rebuilds(&["more/extra.c"], 23);
    shell(&project, "mv opforge.toml aside");
    watch.next().expect(1).diagnostic("manifest");
    shell(&project, "mv aside opforge.toml");
    watch.rebuilds(&[], 23);
}

#[test]
fn a_broken_source_waits_for_the_file_that_mends_it_even_if_no_compile_has_listed_it() {
    let project = Project::new(OPS);
    let watch = Watching::ready(&project, &[]);
    project.write("../far/broken.h", "#error not yet");
    for (header, place) in
        [("new.h", "include/new.h"), ("table.def", "near/table.def"), ("../../far/broken.h", "../far/broken.h")]
    {
        project.write("ops/a.c", format!("#include \"{header}\"\n{}", op("VALUE")));
        let failed = watch.next().expect(1);
        assert_eq!(failed.actions(), ["compile ops/a.c"]);
        project.write(place, "#define VALUE 7");
        watch.rebuilds(&["ops/a.c"], 27);
    }
}

#[requires(git)]
#[test]
fn a_switch_of_branch_is_one_rebuild() {
    let project = Project::new(OPS);
    // The filter spreads the checkout over more time than a burst of saves may take.
    shell(
        &project,
        r#"git init -qb one; git config user.name test; git config user.email test@example.invalid
        echo '*.c filter=slow' >.gitattributes; git add .; git commit -qm one; git checkout -qb two
        sed -i s/add/plus/g host.c include/op.h; sed -i s/20/30/ ops/b.c; sed s/1/100/ ops/a.c >ops/c.c; git rm -q ops/a.c
        git add .; git commit -qm two; git checkout -q one; git config filter.slow.smudge 'sleep 0.3; cat'"#,
    );
    let watch = Watching::ready(&project, &[]);
    shell(&project, "git checkout -q two");
    assert!(watch.rebuilds(&["host.c", "ops/b.c", "ops/c.c"], 130).findings().is_empty());
    project.write("ops/b.c", op(40));
    watch.rebuilds(&["ops/b.c"], 140);
}

#[test]
fn after_an_overflow_of_events_it_looks_at_everything() {
    let project = Project::new(OPS);
    let watch = Watching::ready(&project, &[]);
    let room: usize = project.read("/proc/sys/fs/inotify/max_queued_events").trim().parse().unwrap();
    watch.signal("-STOP");
    eventually("it stopped", || project.read(format!("/proc/{}/stat", watch.child.id())).contains(") T "));
    for count in 0..room {
        project.write(["ops/x.txt", "ops/y.txt"][count % 2], "");
    }
    project.write("ops/a.c", op(2));
    project.write("ops/new/c.c", op(300));
    watch.signal("-CONT");
    let run = watch.rebuilds(&["ops/a.c", "ops/new/c.c"], 322);
    assert!(run.events("changed")[0]["paths"] == serde_json::json!([]), "no event was lost:\n{}", run.stdout);
}

#[test]
fn at_the_limit_of_watches_it_polls() {
    let project = Project::new(OPS);
    // In a namespace of its own, the limit binds no other process.
    let script = r#"echo 1 >/proc/sys/user/max_inotify_watches && exec "$0" watch --message-format json"#;
    let arguments = ["--user", "--map-root-user", "sh", "-c", script, crate::support::OPFORGE];
    let watch = Watching::of(&project, project.tool("unshare").args(arguments));
    assert!(watch.next().expect(0).diagnostic("io")["message"].as_str().unwrap().contains("polling"));
    project.write("ops/c.c", op(300));
    assert!(watch.rebuilds(&["ops/c.c"], 321).findings().is_empty());
    project.edit("include/op.h", "add(n)", "add(2 * n)");
    watch.rebuilds(&["ops/a.c", "ops/b.c", "ops/c.c"], 642);
}

#[test]
fn a_generator_runs_again_when_its_input_is_saved() {
    let project = Project::new(OPS);
    project.write("op.text", op(300));
    let generator =
        "[generate.more]\ninputs = 'op.text'\noutputs = 'c.c'\ncommand = ['cp', 'op.text', '{{out}}/c.c']\n";
    project.write("opforge.toml", project.read("opforge.toml") + generator);
    project.edit("opforge.toml", r#"["ops/**/*.c"]"#, r#"["ops/**/*.c", "{{more}}/c.c"]"#);
    let watch = Watching::start(&project, &[]);
    watch.next();
    project.write("op.text", op(400));
    let run = watch.next();
    assert_eq!(run.subjects("generate"), ["more"]);
    assert_eq!(project.execute(&run.artifact("demo"), &[]), "421");
}

#[test]
fn what_a_generator_was_seen_to_read_or_list_is_followed() {
    let project = Project::new(OPS);
    project.add("--- gen.sh\necho '#include <op.h>'; echo \"OP($(cat terms/*))\"\n--- terms/a\n300");
    let generator = "[generate.more]\nstdout = 'c.c'\ncommand = ['sh', 'gen.sh']\n";
    project.write("opforge.toml", project.read("opforge.toml") + generator);
    project.edit("opforge.toml", r#"["ops/**/*.c"]"#, r#"["ops/**/*.c", "{{more}}/c.c"]"#);
    let watch = Watching::ready(&project, &[]);
    for (path, text, total) in [("terms/a", "400", "421"), ("terms/b", "+ 5000", "5421")] {
        project.write(path, text);
        let run = std::iter::repeat_with(|| watch.next()).find(|run| !run.subjects("generate").is_empty()).unwrap();
        assert_eq!(project.execute(&run.artifact("demo"), &[]), total);
    }
}
