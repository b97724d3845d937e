//! opforge-ninja.exe beside the real ninja.exe.

use crate::fixture::*;

const REAL: &str = r"C:\ninja\ninja.exe";
const OURS: &str = crate::support::OPFORGE_NINJA;

/// As CMake writes one: backslashes, a drive's colon, `/showIncludes`, a response file and cmd.exe.
const BUILD: &str = r#"
    --- build.ninja
    llvm = C$:\Program$ Files\LLVM\bin
    rule cc
      command = "$llvm\clang-cl.exe" /nologo /showIncludes /Iinc /Zl /GS- /c $in /Fo$out
      deps = msvc
      description = CC $out
    rule lib
      command = $llvm\llvm-lib.exe /out:$out @$out.rsp
      rspfile = $out.rsp
      rspfile_content = $in_newline
      description = LIB $out
    rule shell
      command = cmd.exe /C "$line"
      description = RUN $out
    build obj\a.obj: cc src/a$ b.c
    build out/a.lib: lib obj/a.obj
    build note.txt: shell out\a.lib
      line = echo "a & b"> note.txt && echo piped
    build talk: shell
      line = echo on the console
      pool = console
    build fail: shell
      line = echo broken && exit 7
    default note.txt
    --- src/a b.c
    #include <Value.h>
    int value = VALUE;
    --- inc/Value.h
    #define VALUE 1
"#;

fn ninja(project: &Project, program: &str, arguments: &[&str]) -> (Option<i32>, String) {
    let run = Run::of(project.tool(program).arg("-j1").args(arguments));
    let scratch = project.root.parent().unwrap().file_name().unwrap().to_str().unwrap();
    (run.code, (run.stdout + &run.stderr).replace('\r', "").replace(scratch, "SCRATCH"))
}

#[test]
fn it_prints_and_exits_as_ninja_does() {
    let projects = [REAL, OURS].map(|program| (project(BUILD), program));
    let both = |arguments: &[&str], code: i32, part: &str| {
        let [real, ours] = projects.each_ref().map(|(project, program)| ninja(project, program, arguments));
        assert_eq!(ours, real, "{arguments:?}");
        assert!(real.0 == Some(code) && real.1.contains(part), "{real:?}");
    };
    both(&["-v"], 0, "piped");
    assert_eq!(projects[1].0.read("note.txt"), projects[0].0.read("note.txt"));
    both(&[], 0, "no work to do");
    both(&[r".\out\a.lib"], 0, "no work to do");
    both(&["talk"], 0, "on the console");
    both(&["fail"], 7, "broken");
    both(&["-t", "commands"], 0, r#""src/a b.c""#);
    both(&["-t", "inputs", "note.txt"], 0, "a.obj");
    both(&["-t", "compdb", "-x", "lib"], 0, "llvm-lib");
    both(&["-t", "clean"], 0, "3 files");
}

#[test]
fn each_goes_on_from_the_others_logs() {
    let project = project(BUILD);
    for (value, [first, second]) in [("2", [OURS, REAL]), ("3", [REAL, OURS]), ("4", [OURS, REAL])] {
        project.write("inc/Value.h", format!("#define VALUE {value}"));
        assert!(ninja(&project, first, &[]).1.contains("[3/3] RUN note.txt"));
        assert_eq!(ninja(&project, second, &[]), (Some(0), "ninja: no work to do.\n".to_owned()));
    }
}

#[test]
fn an_overwrite_that_keeps_the_size_and_the_date_is_noticed() {
    let project = project(BUILD);
    assert_eq!(ninja(&project, OURS, &["--content-hash"]).0, Some(0));
    let path = project.root.join("inc/Value.h");
    let date = path.metadata().unwrap().modified().unwrap();
    std::fs::write(&path, project.read("inc/Value.h").replace('1', "2")).unwrap();
    std::fs::File::options().write(true).open(&path).unwrap().set_modified(date).unwrap();
    assert!(ninja(&project, REAL, &["-n"]).1.contains("no work to do"));
    assert!(ninja(&project, OURS, &[]).1.contains("CC obj"));
}
