//! googletest, from Debian, as one shared library for each source and with no edge declared.

use crate::support::*;

fn googletest_runs(target: &'static str) {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.gtest]
        sources = ["/usr/src/googletest/googletest/src/*.cc"]
        exclude = ["/usr/src/googletest/googletest/src/gtest-all.cc"]
        each = "{stem}"
        include = ["/usr/src/googletest/googletest"]
        public.include = ["/usr/src/googletest/googletest/include"]

        [executable.tests]
        sources = ["tests.cc"]
        deps = ["gtest"]
        --- tests.cc
        #include <gtest/gtest-spi.h>
        #include <gtest/gtest.h>
        TEST(Arithmetic, Adds) { EXPECT_EQ(1 + 1, 2); }
        TEST(Arithmetic, NoticesAFailure) { EXPECT_NONFATAL_FAILURE(EXPECT_EQ(std::string("a"), "b"), "Which is"); }
        class Evens : public testing::TestWithParam<int> {};
        TEST_P(Evens, Divide) { EXPECT_EQ(GetParam() % 2, 0); }
        INSTANTIATE_TEST_SUITE_P(Small, Evens, testing::Values(2, 4));
        "#,
    )
    .for_target(target);
    let run = project.build(&["--profile", "debug"]);
    assert_eq!(run.subjects("link").len(), 11, "ten libraries, `main` among them, and the program");
    assert!(run.diagnostic("dll-cycle")["libraries"].as_array().unwrap().len() > 2);
    let program = run.artifact("tests");
    assert!(project.execute(&program, &[]).contains("[  PASSED  ] 4 tests."));
    assert!(project.execute(&program, &["--gtest_filter=Small/*"]).contains("[  PASSED  ] 2 tests."));
    assert_eq!(project.build(&["--profile", "debug"]).actions(), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn googletest_runs_on_linux() {
    googletest_runs(LINUX);
}

#[test]
#[ignore = "slow"]
fn googletest_runs_as_mingw_dlls() {
    googletest_runs(MINGW);
}
