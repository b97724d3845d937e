//! Mutated manifests must load or be refused, with places that can be shown. `OPFORGE_FUZZ_ROUNDS` lengthens the run.

use camino::Utf8Path;
use fastrand::Rng;
use opforge_manifests::{Document, Fact, Goal, Manifest, Selection, Trace};

const SAMPLES: [&str; 4] = [
    r#"[options]
archs = { default = ["8.0", "9.0+PTX"] }
[library."k{{profile}}"]
sources = ["ops/*.cpp"]
language = "cuda"
matrix = { HEAD = [64, 128], CAUSAL = [true, false] }
each = "{stem}-{HEAD}"
output = "{name}_{{HEAD}}"
cuda.archs = "{{archs}}"
when.'HEAD > 64 && "90" in archs'.file."S*".cuda.only-archs = ["90a", "100+"]
when.'CAUSAL || cuda.version < "12.8"'.defines = ["N={{HEAD}}"]
public.std = "c++20"
[library.m]
kind = "python"
abi3 = "3.10"
deps = ["w"]
[import.w]
cmake = "Widget"
targets = ["Widget::widget"]
"#,
    include_str!("../../examples/hello-ops/opforge.toml"),
    r#"[options]
mkl = { default = true }
[defaults]
defines = ['A=1', "B(x)=x"]
when.'!windows && (mkl || profile == "debug")'.flags = ["-g"]
[link]
cycles = "merge"
[import.sdk]
include = ["include"]
[library.a]
sources = ["ops/{Scale,Square}.cpp", "**/h*.cpp"]
exclude = ["ops/[A-R]*"]
each = "{dir}-{stem}.{ext}"
public.deps = ["b"]
[library.b]
kind = "headers"
public.include = ["include"]
crt = "MD"
cuda.archs = [80, "90a"]
"#,
    r#"include = ["more/*.toml"]
[variables]
warnings = ["-Wall", "{{profile}}"]
name = "x-{{here}}"
[generate.first]
command = [["tool", "{{out}}/a.cpp"], ["touch", "{{second}}/b"]]
outputs = ["a.cpp"]
[generate.second]
templates = ["include/a.h"]
values = ["A=1"]
[import.blas]
toolkit = "cuda"
libs = ["cublas", "lib/libx.so"]
version = "12.1"
[executable.tool]
sources = ["main.cpp"]
std = ["c11", "c++17"]
flags = ["{{warnings}}", "-D{{name}}"]
file."main.cpp".hip.archs = ["gfx90a"]
deps = ["blas", "first"]
"#,
];
const PIECES: &[&str] = &[
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "\"",
    "'",
    "\"\"\"",
    ".",
    ",",
    "=",
    "\n",
    "\r",
    "\\",
    "\\u0000",
    "#",
    "*",
    "**",
    "?",
    "!",
    "&&",
    "==",
    "when.",
    "public.",
    "é",
    "中",
    "\u{FEFF}",
    "\0",
    "[]",
    "{}",
    "''",
    "1e999",
    "-0",
    "true",
    "1979-05-27",
];

fn mutate(random: &mut Rng) -> Vec<u8> {
    let mut bytes = random.choice(SAMPLES).unwrap().as_bytes().to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let end = bytes.len().min(at + random.usize(..12));
        let other = random.choice(SAMPLES).unwrap();
        let (lines, texts): (Vec<_>, Vec<_>) = (other.split_inclusive('\n').collect(), other.split('"').collect());
        let next = |byte: u8, from: usize| bytes[from..].iter().position(|&own| own == byte).map(|at| from + at + 1);
        let (line, quote) = (next(b'\n', at).unwrap_or(0), next(b'"', at).unwrap_or(at));
        let piece = random.choice(PIECES).unwrap();
        let (range, new) = match random.u8(..8) {
            0 => (at..end, Vec::new()),
            1 => (at..end.min(at + 1), vec![random.u8(..)]),
            2 => (at..at, piece.as_bytes().to_vec()),
            3 => (quote..quote, piece.repeat(1 << random.usize(..12)).into()),
            4 => (quote..next(b'"', quote).map_or(quote, |end| end - 1), random.choice(texts).unwrap().into()),
            5 => (line..next(b'\n', line).unwrap_or(line), Vec::new()),
            _ => (line..line, random.choice(lines).unwrap().into()),
        };
        bytes.splice(range, new);
    }
    if random.u8(..20) == 0 { bytes.into_iter().flat_map(|byte| [byte, 0]).collect() } else { bytes }
}

#[test]
fn mutated_manifests_load_or_are_refused() {
    let directory = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(directory.path()).unwrap();
    for file in ["main.cpp", "host/host.cpp", "ops/Scale.cpp", "ops/Square.cpp", "ops/Noop.cpp", "include/a.h"] {
        std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        std::fs::write(root.join(file), "").unwrap();
    }
    std::fs::create_dir(root.join("more")).unwrap();
    std::fs::write(root.join("more/part.toml"), "[library.part]\nsources = '../ops/*.cpp'\ninclude = 'none'").unwrap();
    let path = root.join("opforge.toml");
    let rounds = std::env::var("OPFORGE_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let mut loaded = 0;
    for seed in 0..rounds {
        let bytes = mutate(&mut Rng::with_seed(seed));
        // A glob from the root would search the whole machine.
        if String::from_utf8_lossy(&bytes).replace('\0', "").split(['"', '\'']).any(is_outside) {
            continue;
        }
        std::fs::write(&path, &bytes).unwrap();
        let attempt = std::panic::catch_unwind(|| {
            let Ok(mut document) = Document::read(&path) else { return false };
            let selection =
                Selection { profile: "release".into(), generated: root.join("gen"), ..Selection::default() };
            let trace = &mut Trace::default();
            let result = Manifest::read(&mut document, &selection, &mut |_| Fact::newer_than_any(), trace).and_then(
                |mut manifest| {
                    manifest.reach(Goal::default(), &document, trace)?;
                    manifest.expand(&document, &[], trace)
                },
            );
            let problems = result.as_ref().map_or_else(Clone::clone, |project| project.warnings.clone());
            assert!(result.is_ok() || !problems.is_empty());
            for place in problems.iter().filter_map(|problem| Some(document.locate(problem.span.as_ref()?))) {
                assert!(place.text.get(place.columns).is_some());
            }
            result.is_ok()
        });
        loaded += u64::from(attempt.unwrap_or_else(|_| panic!("seed {seed}:\n{}", String::from_utf8_lossy(&bytes))));
    }
    assert!((rounds / 50..rounds / 2).contains(&loaded), "{loaded} of {rounds} loaded");
}

fn is_outside(text: &str) -> bool {
    text.starts_with(['/', '\\']) || text.contains("..")
}
