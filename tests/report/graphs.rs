//! The graphs that the tests draw.

use opforge_report::{Edge, Evidence, Graph, Kind, Library};

/// Text that means something to HTML, JavaScript, JSON, DOT or the page's template.
pub(crate) const HOSTILE: [&str; 12] = [
    "</script><script>document.title='run'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title='run'\">",
    "<!-- script -->",
    "__proto__",
    "constructor",
    "say \"it's\"",
    "C:\\new\\N\\",
    "a&amp;b -> {c}; [d]",
    "演算子",
    "ядро مكتبة",
    "%1 $& 🦀",
];

fn library(name: &str, kind: Kind, family: Option<&str>) -> Library {
    Library { name: name.to_owned(), kind, family: family.map(str::to_owned) }
}

pub(crate) fn edge(from: &str, to: &str, evidence: Evidence, symbols: &[&str]) -> Edge {
    let symbols = symbols.iter().map(|&symbol| symbol.to_owned()).collect();
    Edge { from: from.to_owned(), to: to.to_owned(), evidence, symbols }
}

fn graph(libraries: Vec<Library>, edges: Vec<Edge>, cycles: Vec<Vec<String>>) -> Graph {
    Graph { project: "gpu-ops".to_owned(), target: "x86_64-pc-windows-msvc".to_owned(), libraries, edges, cycles }
}

fn op(index: usize) -> String {
    let stems = "Abs BatchNorm Copy Div Embedding Fill Gather Histogram Index LayerNorm MaxPool Pow Reduce Sort Unary";
    let variants =
        " Backward Batched Complex Foreach Fused Grad Half Inplace Masked Nested Quantized Sparse Strided Tiled";
    format!("op-{}{}", stems.split(' ').nth(index % 15).unwrap(), variants.split(' ').nth(index / 15).unwrap())
}

/// A host declares 213 ops. 150 of them call it back, 21 more use an import, and six edges join ops.
pub(crate) fn typical() -> Graph {
    let mut libraries = vec![
        library("app", Kind::Executable, None),
        library("host", Kind::Shared, None),
        library("runtime", Kind::Import, None),
    ];
    let mut edges =
        vec![edge("app", "host", Evidence::Declared, &[]), edge("host", "runtime", Evidence::Declared, &[])];
    for index in 0..213 {
        let name = op(index);
        libraries.push(library(&name, Kind::Shared, Some("ops")));
        edges.push(edge("host", &name, Evidence::Declared, &[]));
        edges.push(edge("host", &name, Evidence::Source, &[&format!("gpu::launch{}(Tensor&)", &name[3..])]));
        match index {
            0..2 => edges.push(edge(&name, "host", Evidence::Source, &["gpu::deviceProperties(int)", "gpu::warn()"])),
            2..150 => edges.push(edge(&name, "host", Evidence::Source, &["gpu::deviceProperties(int)"])),
            150..171 => edges.push(edge(&name, "runtime", Evidence::Source, &["rt::currentStream()"])),
            _ => {}
        }
    }
    for (from, to) in [(1, 5), (3, 18), (3, 33), (11, 12), (59, 2)] {
        edges.push(edge(&op(from), &op(to), Evidence::Source, &[&format!("gpu::launch{}(Tensor&)", &op(to)[3..])]));
    }
    edges.push(edge("op-Pow", "op-Unary", Evidence::Source, &["sqrt_kernel", "rsqrt_kernel"]));
    edges.push(edge("op-Pow", "op-Unary", Evidence::Object, &["sqrt_kernel"]));
    graph(libraries, edges, vec![(0..150).map(op).chain(["host".to_owned()]).collect()])
}

/// 120 libraries in one family, with 300 edges among them.
pub(crate) fn dense() -> Graph {
    let libraries = (0..120).map(|index| library(&op(index), Kind::Shared, Some("ops"))).collect();
    let pairs =
        (0..100).flat_map(|from| (0..3).map(move |step| (from, from + 1 + (from * 7 + step * 5) % (119 - from))));
    let edges = pairs.map(|(from, to)| edge(&op(from), &op(to), Evidence::Object, &["helper()"])).collect();
    graph(libraries, edges, Vec::new())
}

/// 60 libraries in ten layers. Each uses two of the next layer, and one of the last.
pub(crate) fn layered() -> Graph {
    let name = |index: usize| op(index)[3..].to_lowercase();
    let libraries = (0..60).map(|index| library(&name(index), Kind::Shared, None)).collect();
    let used =
        |from: usize| [(from / 6 + 1) * 6 + from % 6, (from / 6 + 1) * 6 + (from * from / 5 + 1) % 6, 54 + from % 4];
    let pairs = (0..54).flat_map(|from| used(from).map(|to| (from, to)));
    graph(
        libraries,
        pairs.map(|(from, to)| edge(&name(from), &name(to), Evidence::Declared, &[])).collect(),
        Vec::new(),
    )
}

/// A ring of libraries with hostile names, the first two in a family. Each edge has all of them as symbols.
pub(crate) fn hostile() -> Graph {
    let member = |(index, name)| library(name, Kind::Shared, (index < 2).then_some(HOSTILE[4]));
    let pairs = HOSTILE.iter().zip(HOSTILE.iter().cycle().skip(1));
    let edges = pairs.map(|(from, to)| edge(from, to, Evidence::Object, &HOSTILE)).collect();
    let libraries = HOSTILE.into_iter().enumerate().map(member).collect();
    let cycles = vec![HOSTILE.map(str::to_owned).into()];
    Graph { project: HOSTILE[0].to_owned(), target: HOSTILE[1].to_owned(), libraries, edges, cycles }
}
