//! What compilers, linkers and wrappers read without reporting it, and what must keep working while they are observed.

use crate::support::fixtures::{program, until};
use crate::support::requires;
use crate::support::{Project, Run};

#[easy_ext::ext(ObservedProject)]
pub(crate) impl Project {
    /// As [`Self::converges_on`], and a new build directory gets the same from the cache.
    #[track_caller]
    fn converges_everywhere_on(&self, expected: &str) {
        self.converges_on(expected);
        self.shell("rm -rf elsewhere");
        assert_eq!(self.output_of("app", &["--build-dir", "elsewhere"]), expected);
    }

    /// Runs `step` with `$N` set to 1 and then to 2, which the program must print.
    #[track_caller]
    fn follows(&self, step: &str) {
        for value in ["1", "2"] {
            self.shell(&format!("N={value}; {step}"));
            assert_eq!(self.output_of("app", &[]), value, "after {step}");
            self.converges_everywhere_on(value);
        }
    }

    fn unobserved(self) -> Self {
        self.with("OPFORGE_OBSERVE", "0")
    }
}

#[test]
fn doctor_says_whether_inputs_are_observed() {
    let project = program("");
    assert_eq!(
        project.opforge(&["doctor"]).events("inputs")[0]["observed"],
        true,
        "these tests need a system that allows it"
    );
    assert!(project.unobserved().human(&["doctor"]).stdout.contains("not observed: OPFORGE_OBSERVE is 0"));
}

#[test]
fn a_file_that_the_assembler_reads_counts() {
    for directive in [r#".incbin \"value\""#, r#"\n.include \"value.s\""#] {
        let project = program("");
        let text =
            format!("__asm__(\".data; .hidden v; v: {directive}\\n.text\"); extern char v;\n#define VALUE v - '0'\n");
        project.write("value.h", text);
        project.follows("printf $N > value; echo \".ascii \\\"$N\\\"\" > value.s");
    }
}

#[test]
fn a_precompiled_header_beside_a_header_counts() {
    let project = program("");
    project.write("value.h", "#include \"inner.h\"");
    project.follows("echo \"#define VALUE $N\" > inner.h; gcc -O2 -DNDEBUG -fPIC -x c-header value.h -o value.h.gch");
}

#[requires(clang)]
#[test]
fn a_header_whose_name_macros_put_together_counts() {
    for compiler in ["gcc", "clang"] {
        let project = program("flags = ['-Ilater']").with("CC", compiler);
        let test = "#define NAME(stem) <stem.h>\n#if __has_include(NAME(extra))\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n";
        project.write("value.h", test);
        project.follows("[ $N = 1 ] || { mkdir later; touch later/extra.h; }");
    }
}

#[test]
fn a_shared_library_of_the_compiler_counts() {
    let project = program("");
    project.add(
        r#"
        --- driver.c
        #include <unistd.h>
        char *flag(void);
        int main(int count, char **given) {
            char *words[count + 2];
            words[0] = "gcc", words[1] = flag();
            for (int i = 1; i <= count; i++) words[i + 1] = given[i];
            return execvp("gcc", words);
        }
        "#,
    );
    let library = r#"echo "char *flag(void) { return \"-DVALUE=$N\"; }" | gcc -shared -fPIC -xc - -o libcore.so"#;
    project.shell(&format!("N=0; {library}; gcc driver.c -o driver -L. -lcore -Wl,-rpath,$PWD"));
    let driver = project.root.join("driver").display().to_string();
    project.with("CC", driver).follows(library);
}

#[test]
fn an_assembler_that_a_flag_chooses_counts() {
    let project = program("flags = ['-Btools/']");
    project.write("value.h", "__asm__(\".data; .hidden v; v: .long N; .text\"); extern int v;\n#define VALUE v\n");
    project
        .follows(r#"mkdir -p tools; printf '#!/bin/sh\nexec as --defsym N=%s "$@"' $N > tools/as; chmod +x tools/as"#);
}

#[requires(clang)]
#[test]
fn a_configuration_file_that_appears_counts() {
    let project = program("flags = ['--config-user-dir=settings']").with("CC", "clang");
    project.shell("mkdir settings");
    project.converges_on("1");
    project.write("settings/clang.cfg", "-DVALUE=2");
    project.converges_everywhere_on("2");
}

#[test]
fn a_library_that_a_response_file_names_counts() {
    let project = program("link-flags = ['@libraries']");
    project.add("--- value.h\nextern int v;\n#define VALUE v\n--- libraries\nlibv.a");
    project.follows("echo \"int v = $N;\" | gcc -xc -c -o v.o -; ar rc libv.a v.o");
}

#[test]
fn a_file_that_only_a_wrapper_reads_counts() {
    program("").with_compiler(r#"exec gcc -DVALUE=$(cat level) "$@""#).follows("echo $N > level");
}

#[test]
fn a_variable_counts_by_what_the_tool_makes_of_it() {
    let wrappers = [r#"exec gcc -DVALUE=$LEVEL "$@""#, r#"CPATH=$LEVEL exec gcc -imacros level.h "$@""#];
    for (body, observe) in [(wrappers[0], "1"), (wrappers[0], "0"), (wrappers[1], "1")] {
        let mut project = program("").with("OPFORGE_OBSERVE", observe);
        project.add("--- 2/level.h\n#define VALUE 2\n--- 3/level.h\n#define VALUE 3");
        let wrapper = project.script("wrapper", body);
        project = project.with("CC", wrapper);
        for value in ["2", "3"] {
            project = project.with("LEVEL", value);
            project.converges_everywhere_on(value);
        }
        let path = format!("/nowhere:{}", std::env::var("PATH").unwrap());
        project.with("UNRELATED", "1").with("PATH", path).is_up_to_date();
    }
}

#[test]
fn a_variable_that_a_wrapper_uses_for_one_source_counts() {
    let mut project =
        program("").with_compiler(r#"[ $source != main.c ] || set -- -DVALUE=$LEVEL "$@"; exec gcc "$@""#);
    for value in ["2", "3"] {
        project = project.with("LEVEL", value);
        project.converges_everywhere_on(value);
    }
}

#[requires(icpx)]
#[test]
fn a_variable_of_intels_compiler_counts() {
    let mut project = program("").with("CC", "icx");
    for value in ["2", "3"] {
        project = project.with("__INTEL_PRE_CFLAGS", format!("-DVALUE={value}"));
        project.converges_everywhere_on(value);
    }
    project.with("UNRELATED", "1").is_up_to_date();
}

#[requires(nvcc)]
#[test]
fn a_variable_of_nvccs_profile_counts() {
    let project = Project::new("--- opforge.toml\nlibrary.k.sources = 'k.cu'\n--- k.cu\n__global__ void k() {}");
    project.build(&[]);
    let project = project.with("UNRELATED", "1");
    project.is_up_to_date();
    assert!(
        project.with("PTXAS_FLAGS", "-O0").reasons().contains("its tool runs other programs, or with other arguments")
    );
}

#[test]
fn another_linker_on_the_path_counts() {
    let project = program("");
    project.write("value.h", "extern char mark __attribute__((weak));\n#define VALUE (&mark ? 2 : 1)\n");
    let path = format!("{}/tools:{}", project.root.display(), std::env::var("PATH").unwrap());
    project.converges_on("1");
    // The directory is empty as it joins PATH, so no record of a link names it.
    let project = project.with("PATH", path);
    project.is_up_to_date();
    project.script("tools/ld", r#"exec /usr/bin/ld "$@" --defsym=mark=main"#);
    project.converges_on("2");
}

#[test]
fn a_system_header_counts_whatever_the_flags_say_of_depfiles() {
    for observe in ["1", "0"] {
        let project = program("").with("CFLAGS", "-MMD -MP -isystem sdk").with("OPFORGE_OBSERVE", observe);
        project.write("value.h", "#include <sdk.h>");
        project.follows("mkdir -p sdk; echo \"#define VALUE $N\" > sdk/sdk.h");
    }
}

/// gcc writes a colon as it is, and only its first releases of 10 put a backslash before it.
#[test]
fn a_header_with_a_colon_in_its_name_is_tracked_by_the_depfile_alone() {
    for name in ["a:b.h", r"a\:b.h"] {
        let project = program("").unobserved();
        project.write("value.h", format!("#include \"{name}\""));
        project.follows(&format!("echo \"#define VALUE $N\" > '{name}'"));
    }
}

#[test]
fn a_result_that_was_not_observed_never_serves_a_build_that_is() {
    let project = program("").with_compiler(r#"exec gcc -DVALUE=$(cat level) "$@""#).unobserved();
    project.write("level", "2");
    project.converges_on("2");
    project.write("level", "3");
    project.with("OPFORGE_OBSERVE", "1").converges_everywhere_on("3");
}

#[test]
fn a_daemon_that_a_tool_starts_outlives_the_build_and_can_still_open_files() {
    let daemon =
        "for i in $(seq 2000); do [ -e ask ] && break; sleep 0.05; done; cat ask > answer.new; mv answer.new answer";
    let project = program("").with_compiler(&format!("setsid sh -c '{daemon}' <&- >/dev/null 2>&1 &\nexec gcc \"$@\""));
    project.converges_on("1");
    project.shell("echo alive > ask.new; mv ask.new ask");
    until("the daemon's answer", || project.root.join("answer").exists());
    assert_eq!(project.read("answer"), "alive\n");
    project.is_up_to_date();
}

#[requires(lab)]
#[test]
fn ccache_serves_its_hits_and_a_header_that_shadows_one_is_noticed() {
    let project = program("include = ['near', 'far']").with("CC", "ccache gcc");
    let store = project.root.with_file_name("ccache").display().to_string();
    let project = project.with("CCACHE_DIR", store).with("CCACHE_NODIRECT", "1");
    project.add("--- value.h\n#include <inner.h>\n--- far/inner.h\n#define VALUE 2\n--- near/other.h\n");
    project.converges_on("2");
    project.shell("rm -r build");
    assert_eq!(project.output_of("app", &["--no-cache"]), "2");
    assert!(project.shell("ccache --print-stats").contains("preprocessed_cache_hit\t1"));
    project.is_up_to_date();
    project.write("near/inner.h", "#define VALUE 3");
    project.converges_on("3");
}

#[requires(clang)]
#[test]
fn a_seed_file_that_a_flag_names_counts() {
    let project = program("flags = ['-frandomize-layout-seed-file=seed']").with("CC", "clang");
    let fields = "struct __attribute__((randomize_layout)) S { char a, b, c, d, e, f, g, h, i, j; };";
    let offsets = "(int)(100 * __builtin_offsetof(struct S, a) + __builtin_offsetof(struct S, b))";
    project.write("value.h", format!("{fields}\n#define VALUE {offsets}\n"));
    let results = ["one", "two"].map(|seed| {
        project.write("seed", seed);
        let clean = project.output_of("app", &["--build-dir", seed, "--no-cache"]);
        project.converges_everywhere_on(&clean);
        clean
    });
    assert_ne!(results[0], results[1]);
}

#[test]
fn a_tool_with_a_sanitizer_runs_and_so_does_what_is_built_with_one() {
    let project = program("flags = ['-fsanitize=address,undefined']");
    // Its leak check traces its own threads.
    project.shell("echo 'int main(void) { return 0; }' | gcc -fsanitize=address -xc - -o checked");
    project.with_compiler("./checked && exec gcc \"$@\"").converges_on("1");
}

#[test]
fn a_file_that_another_program_keeps_changing_does_not_stop_the_build() {
    let project = program("").with_compiler("cat ../busy > /dev/null; sleep 0.2; exec gcc \"$@\"");
    let busy = project.root.with_file_name("busy");
    let build = std::thread::scope(|scope| {
        let build = scope.spawn(|| Run::of(&mut project.command(&["run"])));
        for count in (0..).take_while(|_| !build.is_finished()) {
            std::fs::write(&busy, count.to_string()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        build.join().unwrap()
    });
    assert_eq!(build.expect(0).stdout, "1");
}
