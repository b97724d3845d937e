//! The HTML page, clicked through in a real browser.

use opforge_tests::requires;
use std::collections::BTreeSet;

use opforge_report::Graph;
use serde_json::{Value, json};

use crate::browser::visit;
use crate::graphs::{self, HOSTILE};

fn flawless() -> Value {
    json!({ "overlaps": 0, "tiny": 0, "sideways": 0 })
}

fn set(texts: &Value) -> BTreeSet<&str> {
    texts.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

#[requires(chromium)]
#[test]
fn a_family_folds_and_its_cycle_is_marked() {
    let script = r#"
        const folded = { nodes: titles(".node"), counts: titles(".count"), cycle: titles(".node.cycle") };
        const arrows = { cycle: texts(".edge.cycle title"), inferred: texts(".edge.inferred title") };
        click(".node", "ops");
        const open = { members: all(".member").length, cycle: all(".member.cycle").length, edges: all(".edge").length };
        const found = flaws();
        click(".node", "ops");
        return { folded, arrows, open, found, again: titles(".node") };"#;
    let seen = visit("typical", &graphs::typical(), 1400, script);
    assert_eq!(set(&seen["folded"]["nodes"]), ["app", "host", "ops", "runtime"].into());
    let counts = ["host → ops: 213 edges", "ops → host: 150 edges", "ops → runtime: 21 edges"];
    assert_eq!(set(&seen["folded"]["counts"]), counts.into());
    assert_eq!(set(&seen["folded"]["cycle"]), ["host", "ops"].into());
    assert_eq!(set(&seen["arrows"]["cycle"]), ["host → ops", "ops → host"].into());
    assert_eq!(set(&seen["arrows"]["inferred"]), ["ops → host", "ops → runtime"].into());
    assert_eq!(seen["open"], json!({ "members": 213, "cycle": 150, "edges": 5 + 6 }));
    assert_eq!(seen["found"], flawless());
    assert_eq!(seen["again"], seen["folded"]["nodes"]);
}

#[requires(chromium)]
#[test]
fn a_click_lists_symbols_evidence_and_neighbours() {
    let script = r##"
        click(".edge", "ops → host");
        const folded = { symbols: texts("summary > *"), users: texts("details[open] .link") };
        click(".node", "ops");
        click(".edge", "op-Pow → op-Unary");
        const plain = texts("#panel li > *");
        click(".node", "op-Pow");
        const neighbours = [1, 2].map((place) => texts(`#panel section:nth-of-type(${place}) .link`));
        return { folded, plain, neighbours };"##;
    let seen = visit("symbols", &graphs::typical(), 1400, script);
    assert_eq!(seen["folded"]["symbols"], json!(["gpu::deviceProperties(int)", "150 users", "gpu::warn()", "2 users"]));
    assert_eq!(seen["folded"]["users"], json!(["op-Abs", "op-BatchNorm"]));
    assert_eq!(seen["plain"], json!(["rsqrt_kernel", "source", "sqrt_kernel", "source, object"]));
    assert_eq!(seen["neighbours"], json!([["host", "op-Reduce", "op-Unary"], ["host"]]));
}

#[requires(chromium)]
#[test]
fn the_keyboard_finds_a_folded_library_in_a_narrow_window() {
    let script = r##"
        press("/");
        type("RSQRT");
        const symbols = texts("#panel code");
        type("sortmasked");
        press("Enter");
        const found = document.activeElement.title;
        press("ArrowDown");
        const below = document.activeElement.title;
        const selected = titles(".selected");
        press("Escape");
        return { symbols, found, below, selected, cleared: titles(".selected"), flaws: flaws() };"##;
    let expected = json!({
        "symbols": ["rsqrt_kernel"], "found": "op-SortMasked", "below": "op-SortNested",
        "selected": ["op-SortMasked"], "cleared": [], "flaws": flawless(),
    });
    assert_eq!(visit("keyboard", &graphs::typical(), 500, script), expected);
}

#[requires(chromium)]
#[test]
fn a_dense_family_draws_only_the_edges_of_the_selection() {
    let script = r#"
        click(".node", "ops");
        const before = all(".edge").length;
        click(".node", "op-SortFused");
        return { before, edges: texts(".edge title"), flaws: flaws() };"#;
    let graph = graphs::dense();
    let seen = visit("dense", &graph, 1400, script);
    let own = graph.edges.iter().filter(|edge| edge.from == "op-SortFused" || edge.to == "op-SortFused");
    let own: Vec<String> = own.map(|edge| format!("{} → {}", edge.from, edge.to)).collect();
    assert!(own.len() > 3);
    assert_eq!(seen["before"], 0);
    assert_eq!(set(&seen["edges"]), own.iter().map(String::as_str).collect());
    assert_eq!(seen["flaws"], flawless());
}

#[requires(chromium)]
#[test]
fn plain_libraries_are_layered_and_implied_edges_wait_to_be_asked_for() {
    let script = r##"
        const tops = Object.fromEntries(all(".node").map((node) => [node.title, node.offsetTop]));
        const [few, found] = [all(".edge").length, flaws()];
        all("#all-edges")[0].click();
        return { tops, few, found, every: all(".edge").length };"##;
    let graph = graphs::layered();
    let seen = visit("layered", &graph, 1400, script);
    let top = |name: &str| seen["tops"][name].as_i64().unwrap();
    assert!(graph.edges.iter().all(|edge| top(&edge.from) < top(&edge.to)));
    let pairs: BTreeSet<_> = graph.edges.iter().map(|edge| (&edge.from, &edge.to)).collect();
    assert_eq!(seen["every"], pairs.len());
    assert!(seen["few"].as_u64() < seen["every"].as_u64());
    assert_eq!(seen["found"], flawless());
}

#[requires(chromium)]
#[test]
fn hostile_names_stay_text() {
    let script = r##"
        click(".family", "__proto__");
        const names = texts(".node:not(.family) .name");
        click(".edge", "__proto__ → constructor");
        return { names, symbols: texts("#panel code"), title: document.title, elements: all("img, script").length };"##;
    let seen = visit("hostile", &graphs::hostile(), 1400, script);
    assert_eq!(set(&seen["names"]), HOSTILE.into());
    assert_eq!(set(&seen["symbols"]), HOSTILE.into());
    assert_eq!(seen["title"], format!("{}: library graph", HOSTILE[0]));
    assert_eq!(seen["elements"], 3, "only the data, the viewer and the probe");
}

#[requires(chromium)]
#[test]
fn an_empty_graph_says_so() {
    let seen = visit("empty", &Graph::default(), 1400, r#"return texts(".facts");"#);
    assert_eq!(seen, json!(["0 libraries · 0 edges · 0 cycles"]));
}
