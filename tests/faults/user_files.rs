//! opforge changes or deletes only what its own records say it made, keeps no secret, and loses no output in silence.

use std::fs::File;

use crate::support::fixtures::program;
use crate::support::{Project, Run};

fn with_library() -> Project {
    let project =
        program("deps = ['l']\n        [library.l]\n        sources = ['l.c']\n        public.include = ['include']");
    project.add("--- l.c\nint l(void) { return 0; }\n--- include/l.h\nint l(void);");
    project
}

#[test]
fn a_file_in_the_place_of_an_output_is_refused_and_kept() {
    for path in ["bin/app", "lib/libl.so", "timings.json"] {
        let project = with_library();
        project.write(path, "mine");
        let run = project.human(&["build", "--build-dir", ".", "--timings"]).expect(1);
        run.says(&[path, "was not made by opforge", "--build-dir"]);
        project.human(&["clean", "--build-dir", "."]).expect(0);
        assert_eq!(project.read(path), "mine");
    }
}

#[test]
fn a_build_and_a_clean_among_the_users_files_keep_them_all() {
    let project = with_library();
    let mine = ["bin/other", "bin/app~", "lib/x.c", "link/mine.rsp", "obj/mesh.obj", ".gitignore", "CACHEDIR.TAG"];
    for path in mine {
        project.write(path, "mine");
    }
    assert_eq!(project.output_of("app", &["--build-dir", "."]), "1");
    // With its claims lost, the state still says which files are opforge's.
    project.shell("rm .opforge/claims; sed -i s/1/2/ value.h");
    assert_eq!(project.output_of("app", &["--build-dir", "."]), "2");
    project.human(&["clean", "--build-dir", "."]).expect(0);
    assert!(!project.root.join("bin/app").exists());
    assert_eq!(mine.map(|path| project.read(path)), ["mine"; 7]);
}

#[test]
fn a_build_directory_serves_one_project_until_it_is_cleaned() {
    let project = program("");
    project.add("--- other/opforge.toml\nlibrary.b = { kind = 'static', sources = 'b.c' }\n--- other/b.c\nint b;");
    project.build(&["--build-dir", "out"]);
    for command in ["build", "clean"] {
        let run = project.human(&[command, "-C", "other", "--build-dir", "../out"]).expect(1);
        run.says(&["is the build directory of the project", "opforge clean -C"]);
    }
    assert!(project.root.join("out/bin/app").exists());
    project.human(&["clean", "--build-dir", "out"]).expect(0);
    project.build(&["-C", "other", "--build-dir", "../out"]);
}

#[test]
fn a_copied_project_takes_over_the_copy_of_its_build_directory() {
    let project = program("");
    project.converges_on("1");
    project.shell("cp -a . ../copy; sed -i s/1/2/ ../copy/value.h");
    assert_eq!(project.output_of("app", &["-C", "../copy"]), "2");
    project.converges_on("1");
}

#[test]
fn the_cache_leaves_alone_what_is_not_an_entry() {
    let project = program("").with("OPFORGE_CACHE_SIZE", "1M");
    project.shell("mkdir -p $OPFORGE_CACHE_DIR/v1/ab; cd $OPFORGE_CACHE_DIR; seq 400000 > v1/ab/run.csv; chmod 755 v1");
    project.converges_on("1");
    project.human(&["cache", "clear"]).expect(1).says(&["was not made by opforge"]);
    assert_eq!(project.shell("cd $OPFORGE_CACHE_DIR; stat -c %a v1; find v1 -type f"), "755\nv1/ab/run.csv\n");

    let project = program("");
    project.converges_on("1");
    project.shell("cd $OPFORGE_CACHE_DIR; mkdir -p v1/ab; echo mine > v1/ab/notes");
    project.human(&["cache", "clear"]).expect(0);
    assert_eq!(project.shell("cd $OPFORGE_CACHE_DIR; find v1/*/ -type f"), "v1/ab/notes\n");
}

#[test]
fn an_install_replaces_only_what_an_earlier_one_put_there() {
    let project = with_library();
    project.human(&["install", "--prefix", "."]).expect(1).says(&["include/l.h is the very file"]);
    assert!(!project.root.join("bin").exists());

    project.write("out/lib/libl.so", "mine");
    project.human(&["install", "--prefix", "out"]).expect(1).says(&["libl.so was not installed by opforge"]);
    assert_eq!(project.shell("find out -type f; cat out/lib/libl.so; rm out/lib/libl.so"), "out/lib/libl.so\nmine");

    for value in ["1", "2"] {
        project.shell(&format!("rm -r build; sed -i s/1/{value}/ value.h"));
        project.human(&["install", "--prefix", "out"]).expect(0);
        assert_eq!(project.shell("out/bin/app"), value);
    }
}

#[test]
fn a_report_replaces_an_earlier_one_and_never_a_source() {
    let project = program("");
    let others = ["kernel.sycl", "old.c++", "version.rc", "start.S", "body.inl", "traits.TCC"];
    for path in others {
        project.write(path, "mine");
    }
    for [command, option] in [["graph", "-o"], ["check", "--sarif"]] {
        project.human(&[command, option, "report"]).expect(0);
        for path in ["main.c", "opforge.toml"].into_iter().chain(others) {
            project.human(&[command, option, path]).expect(1);
        }
    }
    assert_eq!(others.map(|path| project.read(path)), ["mine"; 6]);
    project.converges_on("1");
}

#[test]
fn no_value_of_a_variable_is_stored_or_printed() {
    let mut project = program("deps = ['g']");
    let generator = "[options]\ntoken = { default = '', env = 'TOKEN' }\n\
                     [generate.g]\ncommand = ['sh', 'gen.sh']\nenv = ['KEY={{token}}']\nstdout = 'g.h'\n";
    project.write("opforge.toml", project.read("opforge.toml") + generator);
    project.write("gen.sh", "true");
    let wrapper = project.script("wrapper", "export PASSED=$INHERITED; exec gcc \"$@\"");
    project = project.with("CC", wrapper);
    let commands = [&["build", "--timings", "--message-format", "json"][..], &["build", "-v"], &["explain", "app"]];
    for (round, arguments) in commands.into_iter().enumerate() {
        let secret = format!("MADEUP{round}");
        project = project.with("TOKEN", &secret).with("INHERITED", &secret).with("OPFORGE_LOG", "trace");
        let run = project.human(arguments).expect(0);
        assert!(!(run.stdout + &run.stderr).contains("MADEUP"));
        assert_eq!(project.shell("grep -rl MADEUP .. || true"), "");
    }
    assert!(project.reasons().contains("the variable KEY has another value"));
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let project = program("");
    project.write("build.ninja", "build all: phony\n");
    for arguments in [
        "graph",
        "schema",
        "ninja -t targets",
        "check --message-format sarif",
        "build -n",
        "build --message-format json",
    ] {
        let mut command = project.command(&arguments.split(' ').collect::<Vec<_>>());
        let output = command.stdout(File::options().write(true).open("/dev/full").unwrap()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && stderr.contains("standard output"), "{arguments}: {stderr}");
    }
    // A reader that has seen enough is none.
    let script = format!("set -o pipefail; '{}' schema | true", crate::support::OPFORGE);
    Run::of(project.tool("bash").args(["-c", &script])).expect(0);
}
