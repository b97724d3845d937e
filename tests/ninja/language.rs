//! The language, the options and what a build prints, each compared with ninja's.

use crate::fixture::*;
use crate::support::*;

/// Every construct of the language.
const MANIFEST: &str = "ninja_required_version = 1.10
# A comment
flags = -a $$HOME$ x$:y $
    continued
late = early
pool narrow
  depth = 1
rule make
  command = echo ${flags} $late $own $in > $out $
    && echo $description
  description = MAKE $out
rule respond
  command = cat $rspfile > $out
  rspfile = $out.rsp
  rspfile_content = $in_newline
  pool = narrow
include part.ninja
subninja sub.ninja
build a$ b ./c/../d | it's: make in | more || first |@ check
  own = $flags/1
  # Another
  flags = $flags $own
build $own.out: respond a$ b d
  own = x
build check first: make
build in more: phony
build all: phony x.out part sub all
default all $
  check
late = late
";
const PARTS: &str = "
    --- part.ninja
    build part: make
    --- sub.ninja
    late = inner
    rule make
      command = echo own $late > $out
    build sub: make
    ";

fn pair_with(manifest: impl AsRef<[u8]>) -> Pair {
    let pair = Pair::new(PARTS);
    for project in &pair.0 {
        project.write("build.ninja", &manifest);
    }
    pair
}

#[requires(ninja)]
#[test]
fn every_construct_means_what_it_does_to_ninja() {
    for manifest in [MANIFEST.to_owned(), MANIFEST.replace('\n', "\r\n")] {
        let pair = pair_with(manifest);
        assert!(pair.agree(&["-t", "commands"]).expect(0).stdout.contains("own inner"));
        pair.agree(&["-j1", "-v", "-d", "keeprsp"]).expect(0);
        assert_eq!(pair.0[0].read("x.out.rsp"), "'a b'\nd");
    }
}

#[requires(ninja)]
#[test]
fn each_mistake_gets_ninjas_message() {
    let mistakes = [
        "x",
        "x = 1",
        "x = $!\n",
        "x = ${a b}\n",
        "\tx = 1\n",
        "  x = 1\n",
        "# no end",
        "build\n",
        "build a\n",
        "build a:\n",
        "build a: nothing\n",
        "build a: phony | b | c\n",
        "build a a: phony\n",
        "build a: phony\nbuild ./a: phony\n",
        "build $nothing: phony\n",
        "build a: phony\n  pool = nothing\n",
        "build a: phony\n  dyndep = b\n",
        "build a: phony b\nbuild b: phony a\n",
        "build a: phony b\nbuild b: phony c\nbuild c: phony b\n",
        "build a: phony gone\n",
        "default\n",
        "default a\n",
        "include gone\n",
        "pool\n",
        "pool console\n  depth = 1\n",
        "pool p\n",
        "pool p\n  depth = -1\n",
        "pool p\n  width = 1\n",
        "rule phony\n  command = x\n",
        "rule r\n",
        "rule r\n  command = x\n  other = 1\n",
        "rule r\n  command = x\n  rspfile = y\n",
        "rule r\n  command = $description\n  description = $command\nbuild a: r\n",
        "rule r\n  command = true\n  deps = gcc\nbuild a: r\n",
        "rule r\n  command = echo x > d\n  deps = gcc\n  depfile = d\nbuild a: r\n",
        "ninja_required_version = 1.14\n",
        &format!("build {0}: phony $\n  {0}$^\n", "a".repeat(60)),
        &format!("x = $! {}\n", "a".repeat(80)),
    ];
    for mistake in mistakes {
        pair_with(mistake).agree(&[]).expect(1);
    }
}

#[requires(ninja)]
#[test]
fn each_mistake_in_a_dyndep_file_gets_ninjas_message() {
    let manifest = "rule r\n  command = touch $out\nbuild a: r || dd\n  dyndep = dd\nbuild b: r\n";
    let statements = [
        "",
        "build gone: dyndep\n",
        "build a x: dyndep\n",
        "build a: other\n",
        "build a: dyndep x\n",
        "build a: dyndep || x\n",
        "build a: dyndep\n  other = 1\n",
        "build a: dyndep\nbuild a: dyndep\n",
        "build a: dyndep\nbuild b: dyndep\n",
        "build a | b: dyndep\n",
        "build a: dyndep | a\n",
        "x = 1\n",
    ];
    let files = statements.map(|statement| format!("ninja_dyndep_version = 1\n{statement}"));
    for file in files.iter().map(String::as_str).chain(["", "ninja_dyndep_version = 1.1\n", "build a: dyndep\n"]) {
        let pair = pair_with(manifest);
        for project in &pair.0 {
            project.write("dd", file);
        }
        pair.agree(&["a"]).expect(1);
    }
}

#[requires(ninja)]
#[test]
fn a_mangled_manifest_is_read_or_refused_as_ninja_does() {
    const PIECES: [&str; 16] =
        ["$", "\n", " ", ":", "|", "=", "#", "\t", "\r", "\0", "${", "}", "$\n", "build ", "rule ", "../"];
    let (pair, mut refused) = (pair_with(""), 0);
    let count = std::env::var("OPFORGE_NINJA_SEEDS").map_or(300, |count| count.parse().unwrap());
    for seed in 0..count {
        let (mut random, mut text) = (fastrand::Rng::with_seed(seed), MANIFEST.replace("sub all", "sub"));
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            let end = (at + random.usize(..6)).min(text.len());
            text.replace_range(at..end, if random.u8(..4) == 0 { "" } else { PIECES[random.usize(..PIECES.len())] });
        }
        for project in &pair.0 {
            project.write("build.ninja", format!("build z: phony\ndefault z\n{text}"));
        }
        refused += u64::from(pair.agree(&["-t", "commands"]).code != Some(0));
    }
    assert!((count / 4..count - count / 20).contains(&refused), "{refused} of {count}");
}

#[test]
fn what_would_crash_ninja_is_an_error() {
    let project = Project::new("--- build.ninja\ninclude build.ninja");
    project.run(OURS, &[]).expect(1).says(&["build.ninja:1: 'build.ninja' includes itself"]);
    let chain: String = (1..100_000).map(|index| format!("build n{index}: phony n{}\n", index - 1)).collect();
    project.write("build.ninja", format!("rule r\n  command = touch $out\nbuild n0: r\n{chain}"));
    assert_eq!(project.make(&[]), "[1/1] touch n0\n");
}

#[requires(ninja)]
#[test]
fn options_are_read_as_ninja_reads_them() {
    let pair = pair_with("rule r\n  command = echo $out\nbuild a: r\nbuild self: phony self\n");
    let lines = [
        "--version",
        "--vers",
        "-j x",
        "-j -1",
        "-k x",
        "-l x",
        "-d list",
        "-d explian",
        "-w list",
        "-w phonycycle=er",
        "-w phonycycle=err self",
        "-w dupbuild=err -nv a",
        "-t list",
        "-t comands",
        "-C gone",
        "-C . --quiet a",
        "-f gone",
        "a -j0 -k0 -l 0.01",
        "-- -a",
        "b",
        "clean",
        "a^",
    ];
    for line in lines {
        pair.agree(&line.split(' ').collect::<Vec<_>>());
    }
    for option in ["-h", "-x", "--ver", "--other", "-j", "--quiet=1"] {
        let before_ours = |text: &str| text.split("\nthis is opforge's").next().unwrap().to_owned();
        pair.agree_after(&[option], before_ours).expect(1);
    }
}

#[requires(ninja)]
#[test]
fn failures_are_counted_and_their_code_is_passed_on() {
    let pair = Pair::new(
        "
        --- build.ninja
        rule r
          command = printf '\\033[1m%s\\033[0m' $out; exit $code
        build a: r
          code = 3
        build b: r
          code = 4
        build c: r
          code = 0
        build d: r a b c
        ",
    );
    for (allowed, code) in [("1", 3), ("2", 4), ("0", 4)] {
        pair.agree(&["-j1", "-k", allowed]).expect(code);
    }
}

#[requires(ninja)]
#[test]
fn the_status_line_has_ninjas_fields() {
    let files = "--- build.ninja\nrule r\n  command = true\nbuild a: r\nbuild b: r a\n  pool = console";
    let with = |format: &str| Pair([(); 2].map(|()| Project::new(files).with("STATUS", format)));
    for format in ["%s %t %r %u %f %p %% ", "%x"] {
        let pair = with(format);
        let [ours, theirs] = [(OURS, &pair.0[0]), (NINJA, &pair.0[1])]
            .map(|(program, project)| project.shell(&format!("NINJA_STATUS=$STATUS {program} 2>&1 || echo $?")));
        assert_eq!(ours, theirs);
    }
    let timed = with("%e|%w|%E|%W|%P|%o|%c|").0[0].shell(&format!("NINJA_STATUS=$STATUS {OURS}"));
    assert!(timed.lines().all(|line| line.split('|').count() == 8 && line.contains("|00:")), "{timed}");
}

#[requires(ninja)]
#[test]
fn a_generator_is_run_first_and_its_manifest_is_read() {
    let pair = Pair::new(
        "
        --- source
        rule generate
          command = cmp -s source $out || cp source $out
          generator = 1
          restat = 1
        rule r
          command = echo one > $out
        build build.ninja: generate source
        build a: r
        ",
    );
    pair.then("cp source build.ninja");
    pair.agree(&[]).expect(0);
    pair.then("sed -i s/one/two/ source");
    pair.agree(&["-n"]).expect(0);
    pair.agree(&[]).expect(0);
    assert_eq!(pair.0[0].read("a"), "two\n");
    pair.then("touch source");
    pair.agree(&[]).expect(0);
    assert_eq!(pair.agree(&[]).stdout, NO_WORK);
    pair.then("sed -i 's/cmp -s.*/false/' build.ninja && touch source");
    pair.agree(&[]).expect(1);
}

#[test]
fn it_answers_under_each_of_its_names() {
    let project = Project::new("");
    std::os::unix::fs::symlink(OPFORGE, project.root.join("ninja")).unwrap();
    assert_eq!(project.shell("./ninja --version"), "1.13.2\n");
    assert_eq!(Run::of(&mut project.command(&["ninja", "--version"])).stdout, "1.13.2\n");
}
