//! `--timings`.

use serde_json::Value;

use crate::support::*;

#[test]
fn the_trace_and_the_summary_name_the_chain_that_held_the_build_up() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.parts]
        sources = ["quick.c", "slow.c"]
        [executable.demo]
        sources = ["demo.c"]
        deps = ["parts"]
        --- quick.c
        int quick = 1;
        --- slow.c
        int slow = 2;
        --- demo.c
        extern int slow;
        int main(void) { return slow - 2; }
        "#,
    );
    // The slow compile starts with the others, and outlasts them on a machine of any speed.
    let wait = "until [ -e quick.c.done ] && [ -e demo.c.done ]; do sleep 0.05; done; sleep 2";
    let body = format!(
        r#"for last; do :; done; case $last in slow.c) {wait} ;; esac; cc "$@" && case $last in *.c) : >$last.done ;; esac"#
    );
    let compiler = project.script("slow-cc", &body);
    let project = project.with("CC", compiler);
    let run = project.human(&["build", "--timings", "-j3", "--memory", "64G"]).expect(0);
    let run = run.says(&["critical path: ", "largest:", "timings.json"]);
    let first_after = |title: &str| run.stderr.split(title).nth(1).unwrap().lines().nth(1).unwrap().to_owned();
    assert!(
        ["critical path", "slowest"].iter().all(|title| first_after(title).ends_with("MiB  compile slow.c")),
        "{}",
        run.stderr
    );

    let trace: Value = project.read(project.built("timings.json")).parse().unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let span =
        |event: &Value| (event["ts"].as_u64().unwrap(), event["ts"].as_u64().unwrap() + event["dur"].as_u64().unwrap());
    let critical: Vec<&Value> = events.iter().filter(|event| event["args"]["critical"] == true).collect();
    assert_eq!([&critical[0]["name"], &critical[critical.len() - 1]["cat"]], ["compile slow.c", "link"]);
    assert!(critical.windows(2).all(|pair| span(pair[0]).1 <= span(pair[1]).0));
    for track in 1..4 {
        let spans: Vec<_> = events.iter().filter(|event| event["tid"] == track).map(span).collect();
        assert!(spans.windows(2).all(|pair| pair[0].1 <= pair[1].0), "{trace}");
    }
    assert_eq!(events.iter().filter(|event| event["cat"] == "compile").count(), 3);

    project.write("quick.c", "broken");
    let failed = project.opforge(&["build", "--timings"]).expect(1);
    assert_eq!(failed.events("timings")[0]["critical-path"][0]["subject"], "quick.c");
}
