//! Nothing outlives opforge, and what is running does not stop a build.

use std::fs::File;

use crate::fixture::*;

/// `app` prints what its DLL says. With an argument it then waits for ever.
const WAITER: &str = r#"
    --- opforge.toml
    [library.word]
    sources = ["word.c"]
    [executable.app]
    sources = ["main.c"]
    deps = ["word"]
    --- word.c
    const char* word(void) { return "one"; }
    --- main.c
    #include <stdio.h>
    const char* word(void);
    void Sleep(unsigned long);
    int main(int count, char** arguments) {
      printf("%s", word());
      if (count > 1) Sleep(-1);
      return 0;
    }
"#;

/// Windows lets nothing write to a program that is running.
fn is_running(project: &Project) -> bool {
    File::options().write(true).open(project.built("bin/app.exe")).is_err()
}

#[test]
fn a_program_and_its_dll_are_replaced_while_they_run() {
    let project = project(WAITER);
    let app = project.build(&[]).artifact("app");
    let mut running = Vec::new();
    for (old, new) in [("one", "two"), ("two", "six")] {
        running.push(project.spawn(old, project.tool(&app).arg("wait")));
        until("the program's start", || project.read(old) == old);
        assert!(std::fs::remove_file(project.built("bin/word.dll")).is_err(), "a DLL that is loaded cannot be deleted");
        project.edit("word.c", old, new);
        project.write("main.c", format!("{}int {new};\n", project.read("main.c")));
        assert_eq!(project.run(&[]), new);
    }
    assert_eq!(listing(&project.built("bin/.opforge-in-use")).len(), 4);
    drop(running);
    project.is_up_to_date();
    assert_eq!(listing(&project.built("bin")), ["app.exe", "word.dll"]);
}

#[test]
fn killing_opforge_ends_the_program_that_it_runs_and_whatever_a_tool_started() {
    let project = project(WAITER);
    let run = project.spawn("log", &mut project.command(&["run", "--", "wait"]));
    until("the program's start", || project.read("log").ends_with("one"));
    assert!(is_running(&project));
    drop(run);
    until("the program's end", || !is_running(&project));

    // PATHEXT finds the wrapper. It answers when it is asked about itself, and starts the program for a compile.
    let app = project.built("bin/app.exe").to_str().unwrap().replace('/', r"\");
    let wrapper = format!(
        "@if not \"%~1\"==\"-###\" \"{app}\" wait > started\r\n@\"C:\\Program Files\\LLVM\\bin\\clang-cl.exe\" %*\r\n"
    );
    project.write("tools/my-cl.bat", wrapper);
    let tools = project.root.join("tools");
    let mut command = project.command(&["build", "-j1", "--build-dir", "other"]);
    let build = project.spawn("log", command.env("CC", "my-cl").env("PATH", tools));
    // Opening the file could keep cmd.exe from writing it.
    until("the tool's start", || {
        assert_eq!(project.read("log"), "");
        project.root.join("started").metadata().is_ok_and(|file| file.len() > 0)
    });
    assert!(is_running(&project));
    drop(build);
    until("the tool's end", || !is_running(&project));
    assert_eq!(project.run(&["--build-dir", "other"]), "one", "the lock went with its holder");
}

#[test]
fn tools_get_a_pdb_server_of_their_own_and_no_variable_that_breaks_them() {
    let project = project(WAITER).with("VS_UNICODE_OUTPUT", "1234");
    let wrapper = "@set >> variables\r\n@\"C:\\Program Files\\LLVM\\bin\\clang-cl.exe\" %*\r\n";
    project.write("my-cl.bat", wrapper);
    let project = project.with("CC", r".\my-cl.bat");
    project.build(&["-j2", "word"]);
    let variables = String::from_utf8_lossy(&std::fs::read(project.root.join("variables")).unwrap()).into_owned();
    let is_set = |name| variables.lines().any(|line| line.starts_with(&format!("{name}=")));
    let names = ["_MSPDBSRV_ENDPOINT_", "CARGO_MAKEFLAGS", "MAKEFLAGS", "VS_UNICODE_OUTPUT"];
    assert_eq!(names.map(is_set), [true, true, false, false]);
    assert_eq!(project.build(&["word"]).actions(), [""; 0]);
}

#[test]
fn run_gives_all_32_bits_of_an_exit_status() {
    let project =
        project("--- opforge.toml\n[executable.app]\nsources = 'a.c'\n--- a.c\nint main(void) { return 0x12345; }");
    project.human(&["run"]).expect(0x12345);
}

#[test]
fn a_message_in_the_consoles_code_page_is_readable_and_gets_advice() {
    let project = project(WAITER).with("STAND_IN_FAILURE", "LINK : fatal error LNK1248: la taille d\u{82}passe");
    let run = project.opforge(&["build"]).expect(1).says(&["la taille dépasse"]);
    assert_eq!(run.diagnostic("size-limit")["libraries"].as_array().unwrap().len(), 1);
}
