//! Seeded programs, built with the plain tools and with opforge in every layout, must all print the same.
//!
//! `OPFORGE_SEEDS=100..200` chooses the programs of the slow tests. One that differs is kept in a temporary directory.

mod features;
mod plain;
mod program;

use std::ops::Range;
use std::path::Path;

use crate::support::*;
use program::{Entry, Program};

/// What a program prints, with its exit status unless that is zero.
fn output(project: &Project, [app, host]: [&Path; 2]) -> String {
    let mut command = project.tool(if project.target == LINUX { app } else { Path::new("wine") });
    match project.target {
        LINUX => command.arg(host),
        _ => command.arg(app).arg(host.file_name().unwrap()),
    };
    let run = Run::of(&mut command);
    let status = if run.code == Some(0) { String::new() } else { format!("[{:?}] {}", run.code, run.stderr) };
    run.stdout.replace('\r', "") + &status
}

fn write(program: &Program, more_manifest: &str) -> Project {
    // Watching what each tool reads would double the time, and no program is built twice.
    let mut project = Project::new("").for_target(program.target).with("OPFORGE_OBSERVE", "0");
    if program.uses_clang {
        project = project.with("CC", "clang").with("CXX", "clang++");
    }
    for source in &program.sources {
        project.write(&source.path, &source.text);
    }
    project.write("opforge.toml", program.manifest() + more_manifest);
    project
}

/// How many layouts were rightly refused, or else the first difference from the plain tools.
fn compare(program: &Program, project: &Project) -> Result<usize, String> {
    let [app, host] = plain::build(program, project);
    let expected = output(project, [&app, &host]);
    assert!(expected.contains("main ") && !expected.contains('['), "the plain build printed:\n{expected}");
    let mut refused = 0;
    for layout in ["separate", "buckets", "merged"] {
        let run = project.opforge(&["build", "--no-cache", "-D", &format!("layout={layout}")]);
        if run.code != Some(0) {
            let findings = run.findings();
            let errors: Vec<&str> = findings.iter().filter_map(|finding| finding.strip_prefix("error ")).collect();
            if errors.is_empty() || errors.iter().any(|code| !program.refusals.contains(code)) {
                return Err(format!("{layout} was refused: {:?}\n{}", run.events("diagnostic").last(), run.stderr));
            }
            refused += 1;
            continue;
        }
        let mut entrances = vec![run.artifact("host")];
        // `dlsym` also looks in what a library loads, so any op that uses its host will do.
        let op = project.built("lib/libop-a.so");
        if program.entry == Entry::Opened && op.exists() && loads(&op).iter().any(|name| name.contains("host")) {
            entrances.push(op);
        }
        for entrance in entrances {
            let printed = output(project, [&run.artifact("app"), &entrance]);
            if printed != expected {
                let [expected, printed] = [&expected, &printed].map(|text| text.replace('\n', ", "));
                return Err(format!("{layout}, entered at {entrance:?}\n  expected {expected}\n  printed  {printed}"));
            }
        }
    }
    Ok(refused)
}

#[allow(clippy::print_stdout, reason = "a long run reports as it goes")]
fn agree(target: &'static str, seeds: Range<u64>) {
    let (mut differing, mut refused) = (Vec::new(), 0);
    for seed in seeds.clone() {
        let program = features::generate(target, seed);
        let project = write(&program, "");
        match compare(&program, &project) {
            Ok(layouts) => refused += usize::from(layouts > 0),
            Err(difference) => {
                let kept = tempfile::Builder::new().prefix("opforge-generated").tempdir().unwrap().keep();
                std::fs::rename(&project.root, &kept).unwrap();
                println!("seed {seed}, kept in {}: {difference}", kept.display());
                differing.push(seed);
            }
        }
    }
    println!("{target}, seeds {seeds:?}: {} differ, and {refused} were rightly refused", differing.len());
    assert_eq!(differing, [0; 0]);
}

fn chosen_seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("OPFORGE_SEEDS") else { return default };
    let (start, end) = text.split_once("..").expect("OPFORGE_SEEDS is a range, such as 100..200");
    start.parse().unwrap()..end.parse().unwrap()
}

#[requires(clang)]
#[test]
fn a_few_programs_agree_on_linux() {
    agree(LINUX, 0..8);
    // Two ops of one bucket have a weak definition of one name.
    agree(LINUX, 147..148);
    // Its host has no initialiser, and it is opened through its first op.
    agree(LINUX, 646..647);
}

#[requires(mingw, wine)]
#[test]
fn a_few_programs_agree_with_mingw() {
    agree(MINGW, 0..2);
}

#[requires(clang, wine)]
#[test]
fn a_few_programs_agree_with_msvc() {
    agree(MSVC, 0..3);
    // Its ops share an inline variable, which must not count as a use of each other.
    agree(MSVC, 199..200);
}

#[test]
#[ignore = "slow"]
fn many_programs_agree_on_linux() {
    agree(LINUX, chosen_seeds(0..2000));
}

#[test]
#[ignore = "slow"]
fn many_programs_agree_with_mingw() {
    agree(MINGW, chosen_seeds(0..200));
}

#[test]
#[ignore = "slow"]
fn many_programs_agree_with_msvc() {
    agree(MSVC, chosen_seeds(0..200));
}

/// Each fault takes one of opforge's means away, in programs that have the feature which it serves.
#[requires(clang)]
#[test]
fn planted_faults_are_caught() {
    for (feature, in_manifest, linker_flag) in [
        ("enrol", "[link]\nhost-first = false", ""),
        ("address", "", "-Wl,-Bsymbolic-functions"),
        ("int count", "", "-Wl,-Bsymbolic"),
    ] {
        let programs = (0..).map(|seed| features::generate(LINUX, seed));
        let users = |program: &Program| program.sources[1..].iter().filter(|it| it.text.contains(feature)).count();
        let mut programs = programs.filter(|program| users(program) > 1 && program.refusals.is_empty()).take(10);
        let is_caught = programs.any(|program| {
            let project = write(&program, in_manifest).with("LDFLAGS", linker_flag);
            compare(&program, &project).is_err_and(|difference| difference.contains("printed"))
        });
        assert!(is_caught, "{in_manifest}{linker_flag}");
    }
}
