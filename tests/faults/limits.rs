//! Past each limit, the refusal is clear and comes within a cap on memory and processor time.

use crate::support::{Project, Run};

#[track_caller]
fn refuses(manifest: impl AsRef<[u8]>, message: &str) {
    let project = Project::new("");
    for index in 0..1000 {
        project.write(&format!("many/{index}.c"), "");
    }
    project.write("a.c", "");
    project.write("opforge.toml", manifest);
    let script = r#"ulimit -v 1000000; ulimit -t 60; exec "$0" build"#;
    let run = Run::of(project.tool("sh").args(["-c", script, crate::support::OPFORGE]));
    assert!(run.stderr.len() < 1 << 20, "it says {} bytes", run.stderr.len());
    run.expect(2).says(&[message]);
}

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn size() {
    refuses(vec![b' '; 17 << 20], "larger than 16 MiB");
    refuses(format!("a = [{}]", "1,\n".repeat(5_000_000)), "more than 1000000 lines, keys and items");
    let keys = repeated(1000, |index| format!("k{index} = 1\n"));
    refuses(format!("[library.{}]\n{keys}", "a".repeat(8 << 20)), "bytes of keys");
}

#[test]
fn nesting() {
    refuses(format!("a = {}", "[".repeat(100_000)), "recurs");
    refuses(format!("[library.a]\n{}flags = []", "when.linux.".repeat(35)), "nest more than 32 deep");
    refuses(format!("[library.a]\nwhen.'{}'.flags = []", "(".repeat(100_000)), "nests more than 64 deep");
    refuses(format!("[library.a]\nsources = ['{}{}']", "{a,".repeat(250), "}".repeat(250)), "32 pairs of braces");
}

#[test]
fn graph() {
    let family = |index| format!("[library.f{index}]\nsources = ['many/*.c']\neach = 'f{index}-{{stem}}'\n");
    refuses(repeated(21, family), "more than 20000 targets");
    refuses(repeated(4, family) + "deps = ['f0', 'f1', 'f2']", "more than 2000000 dependencies");
    refuses(repeated(501, |index| format!("[library.l{index}]\nsources = ['many/*.c']\n")), "more than 500000 sources");
    let libraries = repeated(300, |index| format!("[library.l{index}]\nsources = ['a.c']\n"));
    refuses(format!("[defaults]\nflags = ['{}']\n{libraries}", "x".repeat(1 << 20)), "bytes of settings");
}

#[test]
fn errors() {
    let manifest = repeated(10_000, |index| format!("[library.l{index}]\nkind = 'headers'\ndeps = ['m{index}']\n"));
    refuses(manifest, "there is no library `m0`");
}
