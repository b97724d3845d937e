//! Users' text reaches every compiler as it was written, on a command line or in a response file.

use crate::support::*;

/// Each define, and what `#x` makes of the macro.
const DEFINES: [(&str, &str); 9] = [
    ("PAIR=3,4", "3,4"),
    (r#"EXTERN_C=extern "C""#, r#"extern "C""#),
    (r#"MONEY="$HOME ${x} $(y) `z` 100%""#, r#""$HOME ${x} $(y) `z` 100%""#),
    (r#"ESCAPED="a\\b\"c\n, d\\""#, r#""a\\b\"c\n, d\\""#),
    ("LETTER='x'", "'x'"),
    ("SHELL=a;b&c|d<e>f*", "a;b&c|d<e>f*"),
    (r#"WORD="ü中 #1""#, r#""ü中 #1""#),
    ("EMPTY=", ""),
    ("FLAG", "1"),
];

/// Every pass checks each macro with `static_assert`, in a directory whose name needs care too.
fn defines_arrive(project: Project, source: &str, settings: &str, long: bool) {
    let quoted = |text: &str| serde_json::to_string(text).unwrap();
    let padding = (0..if long { 700 } else { 0 }).map(|index| format!("PADDING_{index}_THAT_FORCES_A_RESPONSE_FILE=1"));
    let defines = DEFINES.iter().map(|(define, _)| define.to_string()).chain(["ADD(a,b)=((a)+(b))".to_owned()]);
    let defines: Vec<String> = defines.chain(padding).map(|define| quoted(&define)).collect();
    let directory = "in c/ü中,$x";
    project.write(
        "opforge.toml",
        format!(
            "[library.k]\nkind = 'static'\nstd = 'c++17'\nsources = ['{source}']\ninclude = ['{directory}']\ndefines = [{}]\n{settings}",
            defines.join(", ")
        ),
    );
    project.write(
        &format!("{directory}/same #1.h"),
        "constexpr bool same(const char* a, const char* b) { return *a == *b && (!*a || same(a + 1, b + 1)); }\n",
    );
    let checks = DEFINES.iter().map(|(define, text)| {
        let name = define.split('=').next().unwrap();
        format!("static_assert(same(TEXT({name}), R\"x({text})x\"), \"{name}\");\n")
    });
    let start = "#include \"same #1.h\"\n#define QUOTE(...) #__VA_ARGS__\n#define TEXT(...) QUOTE(__VA_ARGS__)\n";
    project.write(
        source,
        format!("{start}static_assert(ADD(1, 2) == 3);\n{}int k() {{ return 1; }}\n", checks.collect::<String>()),
    );

    let run = project.build(&[]);
    let in_file = run.command("compile", source).iter().any(|word| word.ends_with(".rsp"));
    assert_eq!(in_file, long || run.command("compile", source)[0].ends_with("icx-cl"));
    assert_eq!(project.build(&[]).actions(), [""; 0]);
    project.edit(&format!("{directory}/same #1.h"), "*a == *b", "*a != *b");
    let failed = project.opforge(&["build"]).expect(1);
    assert!(failed.stderr.contains("PAIR"), "the header is tracked, and the checks can fail:\n{}", failed.stderr);
}

macro_rules! for_compilers {
    ($($(#[$needs:meta])? $name:ident: $source:literal, $settings:literal, $setup:expr;)*) => {$(
        $(#[$needs])?
        #[test]
        fn $name() {
            let setup: fn(Project) -> Project = $setup;
            for long in [false, true] {
                defines_arrive(setup(Project::in_directory("pro ject é漢 'q' $x,y", "")), $source, $settings, long);
            }
        }
    )*};
}

for_compilers! {
    gcc: "so urce/ü,$k.cpp", "", |project| project;
    #[requires(clang)]
    clang: "so urce/ü,$k.cpp", "", |project| project.with("CXX", "clang++");
    #[requires(clang, mingw)]
    mingw: "so urce/ü,$k.cpp", "", |project| project.for_target(MINGW);
    #[requires(clang)]
    clang_cl: "so urce/ü,$k.cpp", "", |project| project.for_target(MSVC);
    #[requires(clang, python)]
    cl_stand_in: "so urce/ü,$k.cpp", "", |project| project.with_stand_ins("fr");
    #[requires(icpx)]
    icpx: "so urce/ü,$k.sycl", "", |project| project;
    #[requires(icpx)]
    icpx_with_gcc: "so urce/ü,$k.sycl", "sycl.host-compiler = 'cxx'", |project| project;
    #[requires(clang, icpx)]
    icx_cl: "so urce/ü,$k.sycl", "", |project| project.for_target(MSVC);
    #[requires(clang, icpx, python)]
    icx_cl_with_cl: "so urce/ü,$k.sycl", "sycl.host-compiler = 'cxx'", |project| project.with_stand_ins("zh");
    #[requires(lab)]
    hip: "so urce/ü,$k.hip", "hip.archs = 'gfx90a'", crate::manifest::with_rocm;
    #[requires(nvcc)]
    nvcc: "so urce/ü中 k.cu", "cuda.archs = [80]", |project| project;
    #[requires(nvcc)]
    nvcc_with_a_name_that_it_cannot_take: "so urce/ü,$k.cu", "cuda.archs = [80]", |project| project;
}

#[requires(clang, mingw, wine)]
#[test]
fn libraries_with_awkward_names_link_and_run() {
    let projects = TARGETS.map(|target| Project::in_directory("a b,ü中 $x", "").for_target(target));
    for project in projects.into_iter().chain([Project::in_directory("a b,ü中 $x", "").with_stand_ins("zh")]) {
        project.add(
            r#"
            --- opforge.toml
            [library.ops]
            sources = ["*.cpp"]
            exclude = ["main.cpp"]
            each = "op {stem},v1.2"
            [executable.'my program']
            sources = ["main.cpp"]
            deps = ["ops"]
            --- -dash.cpp
            int second();
            extern "C" int DATA() { return second() + 1; }
            --- @at;x.cpp
            int second() { return 41; }
            --- main.cpp
            #include <stdio.h>
            extern "C" int DATA();
            int main() { printf("%d\n", DATA()); }
            "#,
        );
        let outside = project.root.join("../out ü");
        assert_eq!(
            project.output_of("my program", &["--build-dir", outside.to_str().unwrap()]),
            "42\n",
            "{}",
            project.target
        );
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn a_link_too_long_for_a_command_line_uses_a_response_file() {
    let projects = TARGETS.map(|target| Project::in_directory("a b", "").for_target(target));
    for project in projects.into_iter().chain([Project::in_directory("a b", "").with_stand_ins("en")]) {
        let directories = (0..2500).map(|index| format!("no such directory ü {index:040}"));
        let flags: Vec<String> = directories
            .map(|directory| {
                format!("'{}{directory}'", if project.target == MSVC { "/LIBPATH:" } else { "-Wl,-rpath-link=" })
            })
            .collect();
        project.write(
            "opforge.toml",
            format!("[executable.main]\nsources = 'main.c'\nlink-flags = [{}]", flags.join(",")),
        );
        project.write("main.c", "#include <stdio.h>\nint main(void) { printf(\"ran\\n\"); return 0; }\n");
        let run = project.build(&[]);
        assert_eq!(run.command("link", "main").len(), 2);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "ran\n");
    }
}
