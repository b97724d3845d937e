//! The graph in Graphviz's language.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::graph::{Evidence, Graph, Kind, Library};

const CYCLE: &str = r##"color="#c62828", penwidth=1.6"##;
const LEGEND: &str = "solid: declared, dashed: inferred, red: in a cycle";
/// Graphviz 2.42 refuses a string of more than 16 kB, which a few template names can fill.
const TOOLTIP_SYMBOLS: usize = 8;
const SYMBOL_CHARACTERS: usize = 200;

/// Each library in a cycle, with the cycle's index.
type Cycles<'a> = HashMap<&'a str, usize>;

/// All the edges from one library to another.
#[derive(Default)]
struct Arrow<'a> {
    declared: bool,
    symbols: BTreeSet<&'a str>,
}

impl Graph {
    /// For Graphviz. Families are clusters, cycles are red, and an edge that nobody declared is dashed.
    pub fn to_dot(&self) -> String {
        let numbered = self.cycles.iter().enumerate();
        let cycles: Cycles<'_> =
            numbered.flat_map(|(index, cycle)| cycle.iter().map(move |name| (name.as_str(), index))).collect();
        let title = quote(&format!("{} ({})\n{LEGEND}", self.project, self.target));
        let mut lines = vec![
            format!("digraph {} {{", quote(&self.project)),
            // From left to right, a family of 200 is a column of names and not a row of them.
            format!("  graph [label={title}, labelloc=t, rankdir=LR, ranksep=1, nodesep=0.15, fontname=Helvetica];"),
            "  node [shape=box, height=0.3, fontname=Helvetica, fontsize=11];".to_owned(),
            "  edge [color=gray40, arrowsize=0.7];".to_owned(),
        ];

        let mut families = BTreeMap::<&str, Vec<&Library>>::new();
        for library in &self.libraries {
            match &library.family {
                Some(family) => families.entry(family).or_default().push(library),
                None => lines.push(format!("  {}", node(library, &cycles))),
            }
        }
        for (index, (family, members)) in families.into_iter().enumerate() {
            lines.push(format!("  subgraph cluster_{index} {{"));
            lines.push(format!("    graph [label={}, style=rounded, color=gray60];", quote(family)));
            lines.extend(members.into_iter().map(|member| format!("    {}", node(member, &cycles))));
            lines.push("  }".to_owned());
        }

        let mut arrows = BTreeMap::<(&str, &str), Arrow<'_>>::new();
        for edge in &self.edges {
            let arrow = arrows.entry((&edge.from, &edge.to)).or_default();
            arrow.declared |= edge.evidence == Evidence::Declared;
            arrow.symbols.extend(edge.symbols.iter().map(String::as_str));
        }
        lines.extend(arrows.iter().map(|(&(from, to), arrow)| format!("  {}", edge(from, to, arrow, &cycles))));
        lines.join("\n") + "\n}\n"
    }
}

fn node(library: &Library, cycles: &Cycles<'_>) -> String {
    let (caption, shape) = match library.kind {
        Kind::Shared => ("", "box"),
        Kind::Static => ("\nstatic", "folder"),
        Kind::Object => ("\nobject", "folder"),
        Kind::Module => ("\nmodule", "component"),
        Kind::Headers => ("\nheaders", "note"),
        Kind::Executable => ("\nexecutable", "ellipse"),
        Kind::Import => ("\nimport", "box3d"),
    };
    let label = quote(&format!("{}{caption}", library.name));
    let mark = if cycles.contains_key(library.name.as_str()) { format!(", {CYCLE}") } else { String::new() };
    format!("{} [label={label}, shape={shape}{mark}];", quote(&library.name))
}

fn edge(from: &str, to: &str, arrow: &Arrow<'_>, cycles: &Cycles<'_>) -> String {
    let mut attributes = vec![format!("style={}", if arrow.declared { "solid" } else { "dashed" })];
    if cycles.get(from).is_some_and(|cycle| cycles.get(to) == Some(cycle)) {
        attributes.push(CYCLE.to_owned());
    }
    if !arrow.symbols.is_empty() {
        attributes.push(format!("tooltip={}", quote(&tooltip(&arrow.symbols))));
    }
    format!("{} -> {} [{}];", quote(from), quote(to), attributes.join(", "))
}

fn tooltip(symbols: &BTreeSet<&str>) -> String {
    let shortened = |symbol: &&str| match symbol.char_indices().nth(SYMBOL_CHARACTERS) {
        Some((end, _)) => format!("{}…", &symbol[..end]),
        None => (*symbol).to_owned(),
    };
    let more = symbols.len().saturating_sub(TOOLTIP_SYMBOLS);
    let shown = symbols.iter().take(TOOLTIP_SYMBOLS).map(shortened);
    shown.chain((more > 0).then(|| format!("and {more} more"))).collect::<Vec<_>>().join("\n")
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            // Graphviz decodes HTML entities in plain strings too.
            '&' => quoted.push_str("&amp;"),
            '\n' => quoted.push_str("\\n"),
            // Graphviz would copy these into SVG, where XML forbids them.
            _ if character.is_control() => quoted.push_str(&format!("\\\\x{:02x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
