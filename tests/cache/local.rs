//! The user's own cache.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::fixtures::{library, program};
use crate::support::{Project, requires};
use crate::{CacheProject, mixed, pair};

fn files(project: &Project) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(&project.cache).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[requires(icpx, nvcc)]
#[test]
fn another_checkout_compiles_nothing_in_any_language_or_mode() {
    let first = mixed();
    let second = mixed().sharing(&first);
    // Debug information names the checkout, unless a flag maps the name that is the same in all.
    for project in [&first, &second] {
        let mapped = "\n[profile.debug]\nflags = ['-fdebug-prefix-map=/proc/self/cwd=.']\n";
        project.write("opforge.toml", project.read("opforge.toml") + mapped);
    }
    for arguments in [&[][..], &["--profile", "debug", "-D", "host=cxx"]] {
        assert_eq!(first.outcome(arguments), pair("1 2 3", "ran"));
        let elsewhere = [arguments, &["--build-dir", "../out"]].concat();
        assert_eq!(second.outcome(&elsewhere), pair("1 2 3", "cached"), "{arguments:?}");
    }
    let program = std::fs::read(second.root.join("../out/bin/app")).unwrap();
    assert!(memchr::memmem::find(&program, first.root.as_os_str().as_encoded_bytes()).is_none());
}

#[test]
fn an_earlier_branch_compiles_nothing_and_warns_again() {
    let project = program("");
    project.edit("value.h", "#ifndef", "#warning look here\n#ifndef");
    assert_eq!(project.outcome(&[]), pair("1", "ran"));
    project.edit("value.h", "VALUE 1", "VALUE 2");
    assert_eq!(project.outcome(&[]), pair("2", "ran"));
    project.edit("value.h", "VALUE 2", "VALUE 1");
    project.human(&["build"]).expect(0).says(&["compile main.c (cached)", "value.h:1", "look here"]);
    project.converges_on("1");
}

#[test]
fn the_key_covers_tools_variables_and_headers_that_were_absent() {
    let first = program("include = ['early', 'late']");
    let checkout = || {
        let project = program("include = ['early', 'late']").sharing(&first);
        project.shell("mkdir early late; mv value.h late");
        project
    };
    assert_eq!(checkout().outcome(&[]), pair("1", "ran"));
    assert_eq!(checkout().outcome(&[]), pair("1", "cached"));
    assert_eq!(checkout().outcome(&["--no-cache"]), pair("1", "ran"));
    let shadowed = checkout();
    shadowed.write("early/value.h", "#define VALUE 2");
    assert_eq!(shadowed.outcome(&[]), pair("2", "ran"));
    assert_eq!(checkout().with("CPATH", "/nowhere").outcome(&[]), pair("1", "ran"));
    for value in ["3", "4"] {
        let compiler = first.script("cc", &format!("exec gcc -DVALUE={value} \"$@\""));
        assert_eq!(checkout().with("CC", compiler).outcome(&[]), pair(value, "ran"));
    }
}

#[test]
fn what_reads_the_clock_or_writes_more_files_is_not_kept() {
    for (flags, text) in [("flags = '--coverage'", ""), ("", "const char *when = __TIME__;")] {
        let project = program(flags);
        project.write("main.c", project.read("main.c") + text);
        for directory in ["a", "b"] {
            assert_eq!(project.outcome(&["--build-dir", directory]), pair("1", "ran"), "{flags}{text}");
        }
    }
}

#[test]
fn damage_costs_only_misses() {
    let (project, mut random, mut seen) = (program(""), fastrand::Rng::with_seed(9), Vec::new());
    for _ in 0..40 {
        let value = random.u8(1..4).to_string();
        project.write("value.h", format!("#define VALUE {value}"));
        let all = files(&project);
        for path in all.iter().filter(|_| random.u8(..5) == 0).collect::<Vec<_>>() {
            let mut bytes = std::fs::read(path).unwrap();
            let at = random.usize(..bytes.len().max(1));
            match random.u8(..3) {
                0 => bytes.truncate(at),
                1 => {
                    if let Some(byte) = bytes.get_mut(at) {
                        *byte ^= 4;
                    }
                }
                _ => bytes = std::fs::read(random.choice(&all).unwrap()).unwrap(),
            }
            std::fs::write(path, bytes).unwrap();
        }
        let (output, status) = project.outcome(&[]);
        assert_eq!(output, value);
        seen.push(status);
    }
    let count = |status: &str| seen.iter().filter(|own| *own == status).count();
    assert!(count("cached") > 0 && count("ran") > 3, "{seen:?}");
}

#[test]
fn builds_share_it_at_once_and_it_stays_private_and_within_its_size() {
    let first = library(0);
    let projects = [(); 3].map(|()| library(120).sharing(&first).with("OPFORGE_CACHE_SIZE", "1M"));
    let mut builds = projects.each_ref().map(|project| project.start("log", &[]));
    assert_eq!(builds.each_mut().map(|build| build.code()), [Some(0); 3]);
    let archives = projects.each_ref().map(|project| std::fs::read(project.built("lib/liba.a")).unwrap());
    assert!(archives[0] == archives[1] && archives[1] == archives[2]);
    assert!(files(&first).iter().all(|path| path.metadata().unwrap().permissions().mode() & 0o077 == 0));

    let size = |arguments: &[&str]| {
        let run = projects[0].opforge(&[&["cache"], arguments].concat()).expect(0);
        run.events("cache")[0]["size"].as_u64().unwrap()
    };
    assert!((800 << 10..=1 << 20).contains(&size(&[])));
    assert_eq!(size(&["prune"]), size(&[]));
    assert_eq!(size(&["clear"]), 0);
    program("").with("OPFORGE_CACHE_SIZE", "lots").human(&["build"]).expect(2).says(&["OPFORGE_CACHE_SIZE"]);
}
