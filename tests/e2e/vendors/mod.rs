//! The vendors' tools and runtimes as users meet them: newer drivers, pip's layouts, and the tools that opforge refuses.

mod offload;
mod runtimes;
mod windows;

use crate::support::*;

fn in_lab(directory: &str) -> String {
    format!("{}/{directory}", std::env::var("OPFORGE_LAB").expect("tests/lab/env.sh sets OPFORGE_LAB"))
}

#[requires(clang)]
#[test]
fn a_compiler_of_another_vendor_is_refused_by_name_before_any_compile() {
    for (variable, source, compiler, reason) in [
        ("CUDACXX", "k.cu", "clang++", "does not compile CUDA with clang"),
        ("SYCLCXX", "k.sycl", "g++", "cannot compile SYCL"),
        ("SYCLCXX", "k.sycl", "./acpp", "is AdaptiveCpp"),
    ] {
        let project = Project::new(&format!("--- opforge.toml\nlibrary.k.sources = ['a.c', '{source}']\n--- a.c"));
        project.write(source, "");
        project.script("acpp", "exec clang++ \"$@\"");
        let run = project.with(variable, compiler).opforge(&["build"]).expect(1);
        assert_eq!(run.actions(), [""; 0]);
        assert!(run.diagnostic("toolchain")["message"].as_str().unwrap().contains(reason), "{}", run.stdout);
    }
}

#[requires(clang)]
#[test]
fn variables_follow_the_cc_crates_conventions() {
    let project = Project::new(
        r#"
        --- opforge.toml
        executable.app.sources = "main.c"
        --- main.c
        int printf(const char *, ...);
        int main(void) { printf("%d %d %d", __clang__, PLAIN, LAST); }
        "#,
    );
    let project = project
        .with("CC", "gcc")
        .with("HOST_CC", "clang")
        .with("TARGET_CFLAGS", "--no-such-option")
        .with("CFLAGS", "-DPLAIN=2 -DLAST=0")
        .with(&format!("CFLAGS_{LINUX}"), "-ULAST -DLAST=3");
    assert_eq!(project.output_of("app", &[]), "1 2 3");
}
