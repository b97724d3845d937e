//! The graph as JSON, and as Graphviz reads its DOT.

use opforge_tests::requires;
use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use opforge_report::{Evidence, Graph};
use serde_json::{Value, json};

use crate::graphs::{self, HOSTILE};

/// What `dot` drew, which must be without a warning.
fn drawn(graph: &Graph) -> Value {
    let mut dot = Command::new("dot");
    dot.arg("-Tjson").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut dot = dot.spawn().expect("dot must be on PATH: tests/lab/setup.sh installs it");
    dot.stdin.take().unwrap().write_all(graph.to_dot().as_bytes()).unwrap();
    let output = dot.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[test]
fn json_has_a_version_and_keeps_names() {
    let written: Value = serde_json::from_str(&graphs::hostile().to_json()).unwrap();
    assert_eq!(written["version"], 1);
    assert_eq!(written["project"], HOSTILE[0]);
    assert_eq!(written["libraries"][0], json!({ "name": HOSTILE[0], "kind": "shared", "family": "__proto__" }));
    let first = json!({ "from": HOSTILE[0], "to": HOSTILE[1], "evidence": "object", "symbols": HOSTILE });
    assert_eq!(written["edges"][0], first);
    assert_eq!(written["cycles"], json!([HOSTILE]));
}

#[requires(graphviz)]
#[test]
fn dot_clusters_families_and_tells_edges_apart() {
    let drawn = drawn(&graphs::typical());
    let object = |name: &str| items(&drawn["objects"]).find(|object| object["name"] == name).unwrap();
    assert_eq!(object("cluster_0")["label"], "ops");
    assert_eq!(items(&object("cluster_0")["nodes"]).count(), 213);
    assert_eq!(object("host")["color"], "#c62828");
    assert_ne!(object("app")["color"], "#c62828");

    let looks = |from: &str, to: &str| -> Vec<Value> {
        let joins = |edge: &&Value| edge["tail"] == object(from)["_gvid"] && edge["head"] == object(to)["_gvid"];
        items(&drawn["edges"]).filter(joins).map(|edge| json!([edge["style"], edge["color"]])).collect()
    };
    assert_eq!(looks("app", "host"), [json!(["solid", "gray40"])]);
    assert_eq!(looks("host", "op-Pow"), [json!(["solid", "#c62828"])]);
    assert_eq!(looks("op-Pow", "op-Unary"), [json!(["dashed", "#c62828"])]);
}

#[requires(graphviz)]
#[test]
fn dot_draws_hostile_names_as_written_and_takes_huge_symbols() {
    let mut graph = graphs::hostile();
    graph.edges.push(graphs::edge(HOSTILE[2], HOSTILE[5], Evidence::Source, &[&"長".repeat(20_000), "nul\0"]));
    let drawn = drawn(&graph);
    let nodes = items(&drawn["objects"]).filter(|object| object["nodes"].is_null());
    let labels = nodes.flat_map(|node| items(&node["_ldraw_"])).filter_map(|operation| operation["text"].as_str());
    assert_eq!(labels.collect::<BTreeSet<_>>(), HOSTILE.into());
    assert_eq!(items(&drawn["edges"]).count(), HOSTILE.len() + 1);
}
