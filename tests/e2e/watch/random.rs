//! Many edits, most of them while a build runs.

use std::collections::BTreeMap;

use super::*;

#[test]
fn after_500_random_edits_the_outputs_equal_a_clean_build_and_memory_has_not_grown() {
    // The allocator would keep freed pages for a second, which varies by more than the growth that is allowed.
    let project = Project::new(OPS).with("MIMALLOC_PURGE_DELAY", "0");
    let watch = Watching::ready(&project, &[]);
    let (mut random, mut memory) = (fastrand::Rng::with_seed(7), Vec::new());
    let mut ops = BTreeMap::from([("ops/a.c".to_owned(), 1), ("ops/b.c".to_owned(), 20)]);
    let (mut factor, mut flag) = (1, 0);
    let manifest = project.read("opforge.toml");
    for edit in 1..=500 {
        let (index, value) = (random.usize(..5), random.i32(1..1000));
        let path = ["ops/b.c", "ops/c.c", "ops/x/d.c", "ops/x/y/e.c", "ops/z/f.c"][index];
        match random.u8(..20) {
            0 => {
                factor = random.i32(1..4);
                let define = format!(
                    "#define OP(n) __attribute__((constructor)) static void op(void) {{ add({factor} * n); }}\n"
                );
                project.write("include/op.h", format!("void add(int);\n{define}"));
            }
            1 => {
                project.write("opforge.toml", "[broken");
                flag ^= 1;
                project.write("opforge.toml", manifest.replace("each", &format!("defines = ['FLAG={flag}']\neach")));
            }
            2..5 => {
                let directory =
                    path.rsplit_once('/').map(|(directory, _)| directory).filter(|directory| *directory != "ops");
                shell(&project, &format!("rm -rf {}", directory.unwrap_or(path)));
                ops.retain(|path, _| project.root.join(path).exists());
            }
            kind => {
                project.write(path, "broken");
                std::thread::sleep(Duration::from_millis(if kind == 5 { 60 } else { 0 }));
                project.write(if kind < 10 { "new" } else { path }, op(value));
                let _ = std::fs::rename(project.root.join("new"), project.root.join(path));
                ops.insert(path.to_owned(), value);
            }
        }
        std::thread::sleep(Duration::from_millis([0, 0, 5, 40, 90][random.usize(..5)]));
        if edit % 25 == 0 {
            // An op of a new name marks the build that has seen every edit so far.
            shell(&project, "rm -f ops/mark*.c");
            project.write(&format!("ops/mark{edit}.c"), op(0));
            watch.until(&format!(r#""name":"op-mark{edit}""#));
            watch.next().expect(0);
            let total = project.execute(&project.built("bin/demo"), &[]);
            assert_eq!(total, (factor * ops.values().sum::<i32>()).to_string(), "after edit {edit}");
            memory.push(watch.status("RssAnon"));
        }
    }
    drop(watch);

    let products = || {
        let files = ["bin", "lib"].into_iter().flat_map(|directory| project.built(directory).read_dir().unwrap());
        files
            .map(|file| file.unwrap().path())
            .map(|path| (path.clone(), std::fs::read(path).unwrap()))
            .collect::<BTreeMap<_, _>>()
    };
    let watched = products();
    shell(&project, "rm -r build");
    project.build(&["--no-cache"]);
    assert!(watched == products(), "{:?}", watched.keys());
    // A sample may fall into a build that is still ending.
    let [early, late] = [&memory[..8], &memory[12..]].map(|part| *part.to_vec().select_nth_unstable(4).1);
    assert!(late <= early + early / 4, "kilobytes: {memory:?}");
}
