//! Debian's googletest and abseil, against `nm`.

use std::collections::BTreeSet;

use super::*;

/// By `nm`, each library of the build that lacks a symbol which another defines, as `FROM TO`.
fn edges_by_nm(project: &Project, prefix: &str) -> Vec<String> {
    let files = project.must_run("find", &["out", "-type", "f", "-name", "lib*.so*"]).stdout;
    let libraries = files.lines().map(|file| {
        let symbols = |which: &str| -> BTreeSet<String> {
            let listed = project.must_run("nm", &["--dynamic", "--just-symbols", which, file]).stdout;
            listed.lines().map(str::to_owned).collect()
        };
        let name = file.rsplit_once(prefix).unwrap().1.split('.').next().unwrap();
        (name, symbols("--undefined-only"), symbols("--defined-only"))
    });
    let libraries: Vec<_> = libraries.collect();
    let pairs = libraries.iter().flat_map(|user| libraries.iter().map(move |provider| (user, provider)));
    let used = pairs.filter(|(user, provider)| !user.1.is_disjoint(&provider.2));
    used.map(|(user, provider)| format!("{} {}", user.0, provider.0)).collect::<BTreeSet<_>>().into_iter().collect()
}

#[requires(cmake, ninja)]
#[test]
fn googletest_is_checked_and_its_drafted_manifest_builds_it() {
    let project = Project::new(
        r#"
        --- mocks.cc
        #include <gmock/gmock.h>
        struct Clock { MOCK_METHOD(int, now, ()); };
        TEST(Clock, IsMocked) { Clock clock; EXPECT_CALL(clock, now).WillOnce(testing::Return(7)); EXPECT_EQ(clock.now(), 7); }
        "#,
    );
    project.configure("out", &["-S", "/usr/src/googletest", "-DBUILD_SHARED_LIBS=ON"]);
    project.compile("out");
    let on_linux = project.check_from("out", &["--target", LINUX]);
    assert_eq!(counts(&on_linux), [4, 0, 4]);
    assert_eq!(edges(&on_linux, "object"), edges_by_nm(&project, "/lib"));
    // For MSVC, gmock's libraries compile gtest again.
    let run = project.check_from("out", &[]);
    assert_eq!(counts(&run), [7, 0, 4]);
    assert!(!run.findings().iter().any(|finding| finding.contains("undeclared-use") || finding.contains("unresolved")));

    Run::of(&mut project.command(&["init", "--from", "out"])).expect(0).says(&["`BUILD_GMOCK`"]);
    let manifest = project.read("opforge.toml");
    assert!(manifest.lines().count() <= 60, "{manifest}");
    let program = "[executable.mocks]\nsources = [\"mocks.cc\"]\ndeps = [\"gmock_main\"]\n\
        include = [\"/usr/src/googletest/googlemock/include\"]\n";
    project.write("opforge.toml", manifest + program);
    let run = project.build(&["--profile", "debug"]);
    assert_eq!(run.subjects("link"), ["gmock", "gmock_main", "gtest", "gtest_main", "mocks"]);
    assert!(project.execute(&run.artifact("mocks"), &[]).contains("[  PASSED  ] 1 test."));
}

#[test]
#[ignore = "slow"]
fn abseil_has_the_edges_that_nm_shows() {
    let (project, lab) = (Project::new(""), std::env::var("OPFORGE_LAB").unwrap());
    let sources = format!("{lab}/real-projects/abseil");
    project.configure(
        "out",
        &["-S", &sources, "-DBUILD_SHARED_LIBS=ON", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_STANDARD=17"],
    );
    project.compile("out");
    assert_eq!(project.check_from("out", &[]).expect(0).findings(), [""; 0]);
    // For MSVC it is one DLL.
    let run = project.check_from("out", &["--target", LINUX]);
    assert_eq!(counts(&run), [120, 0, 120]);
    assert_eq!(edges(&run, "object"), edges_by_nm(&project, "/libabsl_"));
    assert_eq!(edges(&run, "object").len(), 124);
}
