//! Visual Studio, LLVM, CUDA and oneAPI are found, and each compiler gets the variables that it needs.

use crate::fixture::*;

/// It compiles only with the headers of a toolset and of both parts of the SDK.
const ARCHIVE: &str = r#"
    --- opforge.toml
    [library.a]
    kind = "static"
    sources = ["a.*"]
    --- a.cpp
    #include <stdio.h>
    #include <vcruntime.h>
    #include <windows.h>
    const char* toolset = TOOLSET;
"#;

/// The compiler that built the archive, which must hold what the headers of `toolset` put there.
#[track_caller]
fn builds_with(project: &Project, source: &str, toolset: &str) -> String {
    let run = project.build(&[]);
    assert!(holds(&run.artifact("a"), toolset.as_bytes()), "the headers are not those of {toolset}");
    run.command("compile", source).remove(0)
}

#[test]
fn doctor_finds_every_tool_where_its_installer_put_it() {
    let run = Run::of(&mut project("").command(&["doctor"])).expect(0);
    for found in [
        &cl(NEW),
        &cl(NEW).replace("cl.exe", "link.exe"),
        &cl(NEW).replace("cl.exe", "lib.exe"),
        r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v13.5\bin\nvcc.exe",
        "release 13.5",
        r"C:\Program Files (x86)\Intel\oneAPI\compiler\2025.3\bin\icx-cl.exe",
    ] {
        assert!(run.stdout.contains(found), "no {found} in:\n{}", run.stdout);
    }
}

#[test]
fn a_change_of_path_rebuilds_nothing_and_check_knows_the_objects() {
    let project = project(ARCHIVE);
    assert_eq!(builds_with(&project, "a.cpp", NEW), cl(NEW));
    let project = project.with("PATH", r"C:\venv\Scripts;C:\windows\system32");
    project.is_up_to_date();
    assert_eq!(project.opforge(&["check"]).expect(0).events("scan")[0]["objects"], 1);
}

#[test]
fn a_chosen_toolset_gets_its_own_headers() {
    let directory = cl(OLD).replace(r"\cl.exe", "");
    let in_new_prompt = project(ARCHIVE).with("INCLUDE", format!(r"{TOOLSETS}\{NEW}\include"));
    for project in [
        in_new_prompt.with("CXX", cl(OLD)),
        project(ARCHIVE).with("PATH", directory),
        project(ARCHIVE).with("VCToolsVersion", OLD).with("CXX", "cl"),
    ] {
        assert_eq!(builds_with(&project, "a.cpp", OLD), cl(OLD));
    }
}

#[test]
fn a_prompt_for_x86_is_passed_over() {
    let studio = TOOLSETS.trim_end_matches(r"VC\Tools\MSVC");
    let project = project(ARCHIVE)
        .with("PATH", format!(r"{TOOLSETS}\{NEW}\bin\Hostx86\x86"))
        .with("VSCMD_ARG_TGT_ARCH", "x86")
        .with("VSINSTALLDIR", studio)
        .with("VCINSTALLDIR", format!(r"{studio}VC\"));
    assert_eq!(builds_with(&project, "a.cpp", NEW), cl(NEW));
    let project = project.with("CXX", "cl");
    project.human(&["build"]).expect(1).says(&["builds for x86, not x64"]);
}

#[test]
fn headers_that_the_user_chose_are_left_alone() {
    let project = project(ARCHIVE).with("CXX", "clang-cl");
    project.add("--- sdk/stdio.h\n--- sdk/windows.h\n--- sdk/vcruntime.h\n#define TOOLSET \"portable\"");
    let include = project.root.join("sdk").into_os_string().into_string().unwrap();
    let compiler = builds_with(&project.with("INCLUDE", include), "a.cpp", "portable");
    assert_eq!(compiler, r"C:\Program Files\LLVM\bin\clang-cl.exe");
}

/// A plain clang-cl has the place of icx-cl.
#[test]
fn the_sycl_compiler_gets_visual_studios_variables() {
    let project = project(&ARCHIVE.replace("a.cpp", "a.sycl"));
    assert!(builds_with(&project, "a.sycl", NEW).ends_with(r"2025.3\bin\icx-cl.exe"));
    project.is_up_to_date();
}

#[test]
fn a_missing_toolset_says_where_it_was_looked_for() {
    let project = project(ARCHIVE).with("VCToolsVersion", "14.99").with("CXX", "cl");
    project.human(&["build"]).expect(1).says(&["CXX names `cl`"]);
}

#[test]
fn a_compiler_that_appears_earlier_on_path_is_taken() {
    let project = project(ARCHIVE).with("CXX", "my-cl");
    let path = format!(r"{0}\first;{0}\second;C:\Program Files\LLVM\bin;C:\windows\system32", project.root.display());
    let project = project.with("PATH", path);
    for directory in ["second", "first"] {
        project.write(&format!("{directory}/my-cl.bat"), "@\"C:\\Program Files\\LLVM\\bin\\clang-cl.exe\" %*\r\n");
        assert!(builds_with(&project, "a.cpp", NEW).to_lowercase().ends_with(&format!(r"{directory}\my-cl.bat")));
        project.is_up_to_date();
    }
}
