//! Random graphs and edits: both tools must run the same commands and make the same files, even as they swap
//! directories.

use fastrand::Rng;

use crate::fixture::*;
use crate::support::*;

const SOURCES: usize = 5;
const RULES: &str = "pool one
  depth = 1
rule plain
  command = echo $out >> ran; ! grep -qs FAIL /dev/null $in && for out in $out $more; do cat /dev/null $read | cksum > $$out; done # $salt
rule steady
  command = echo $out >> ran; for out in $out; do cat /dev/null $read | wc -l > $$out.new; cmp -s $$out.new $$out || cp $$out.new $$out; done # $salt
  restat = 1
rule compile
  command = echo $out >> ran; echo $out: $headers > $out.d; cat /dev/null $read $headers | cksum > $out # $salt
  depfile = $out.d
rule respond
  command = echo $out >> ran; cat $rspfile $read | cksum > $out
  rspfile = $out.rsp
  rspfile_content = $in $salt
rule tell
  command = echo $out >> ran; printf 'ninja_dyndep_version = 1\\n%s\\n' '$text' > $out
";

/// The manifest, and its outputs.
fn generate(random: &mut Rng) -> (String, Vec<String>) {
    let mut files: Vec<String> = (0..SOURCES).map(|index| format!("s{index}")).collect();
    let (mut text, mut aliases) = (RULES.to_owned(), Vec::new());
    // ninja corrupts its own memory when a dyndep file names the output of an edge that waits in a pool.
    let (count, has_pools) = (random.usize(4..14), random.bool());
    for index in 0..count {
        let mut some = |from: &[String], most: usize| {
            let chosen = (0..if from.is_empty() { 0 } else { random.usize(..=most) })
                .map(|_| from[random.usize(..from.len())].clone());
            chosen.collect::<Vec<_>>().join(" ")
        };
        let [explicit, implicit, after, headers] = [2, 1, 1, 2].map(|most| some(&files, most));
        let (alias, out) = (some(&aliases, 1), format!("o{index}"));
        let mut bindings = format!("  read = {explicit} {implicit}\n  salt = salt{index}.\n");
        let (mut outputs, mut after) = (out.clone(), after);
        let rule = match random.u8(..9) {
            0 => {
                text += &format!("build {out}: phony {explicit} | {alias} || {after}\n");
                aliases.push(out);
                continue;
            }
            1 | 2 => "steady",
            3 | 4 => {
                bindings += &format!("  headers = {headers}\n  deps = {}\n", if random.bool() { "gcc" } else { "" });
                after += &format!(" {headers}");
                "compile"
            }
            5 => "respond",
            6 | 7 if !has_pools => {
                let source = random.usize(..SOURCES);
                text +=
                    &format!("build {out}.dd: tell s{source}\n  text = build {out} | {out}.more: dyndep | {headers}\n");
                bindings += &format!("  dyndep = {out}.dd\n  more = {out}.more\n  read = {explicit} {headers}\n");
                after += &format!(" {out}.dd");
                "plain"
            }
            _ => "plain",
        };
        if matches!(rule, "plain" | "steady") && random.u8(..4) == 0 {
            outputs += &format!(" {out}.second");
        }
        let validation = if random.u8(..6) == 0 { format!("o{}", random.usize(..count)) } else { String::new() };
        let pool = ["", "", "one", "console"][random.usize(..if has_pools { 4 } else { 1 })];
        text += &format!(
            "build {outputs}: {rule} {explicit} | {implicit} {alias} || {after} |@ {validation}\n{bindings}  pool = {pool}\n"
        );
        files.extend(outputs.split(' ').map(str::to_owned));
    }
    (text, (0..count).map(|index| format!("o{index}")).collect())
}

fn edit(random: &mut Rng, outputs: &[String]) -> String {
    let (source, index) = (format!("s{}", random.usize(..SOURCES)), random.usize(..outputs.len()));
    match random.u8(..9) {
        0 => format!("touch {source}"),
        1 => format!("echo more >> {source}"),
        2 | 3 => format!("echo {} > {source}", random.u32(..)),
        4 => format!("echo FAIL > {source}"),
        5 => format!("rm -f {}", outputs[index]),
        6 => format!("sed -i 's/salt{index}\\./&x/' build.ninja"),
        7 => "for source in $(grep -l FAIL s?); do echo mended > $source; done".to_owned(),
        _ => "true".to_owned(),
    }
}

/// The commands that ran, the exit code, and every file.
fn outcome(project: &Project, program: &str, arguments: &[&str]) -> (String, Option<i32>, String) {
    let run = project.run(program, arguments);
    assert_eq!(run.stderr, "", "{program} on\n{}", project.read("build.ninja"));
    (project.shell("touch ran; sort ran; rm ran"), run.code, project.shell("cksum *"))
}

#[requires(ninja)]
#[test]
fn both_run_the_same_commands_and_make_the_same_files() {
    let (mut commands, mut failures, mut rests) = (0, 0, 0);
    for seed in 0..std::env::var("OPFORGE_NINJA_SEEDS").map_or(25, |count| count.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let ((manifest, outputs), pair) = (generate(&mut random), Pair::new(""));
        for project in &pair.0 {
            project.write("build.ninja", &manifest);
        }
        let mut story = vec![format!("for n in $(seq 0 {}); do echo $n > s$n; done", SOURCES - 1)];
        let mut programs = [OURS, NINJA];
        for _ in 0..8 {
            pair.then(story.last().unwrap());
            tick();
            if random.u8(..6) == 0 {
                programs.reverse();
            }
            let mut arguments = vec!["-k0", ["-j1", "-j4"][random.usize(..2)]];
            arguments.extend((random.u8(..3) == 0).then(|| &*outputs[random.usize(..outputs.len())]));
            let [one, other] = [0, 1].map(|side| outcome(&pair.0[side], programs[side], &arguments));
            assert_eq!(one, other, "seed {seed}, {programs:?} {arguments:?} after {story:#?} on\n{manifest}");
            commands += one.0.lines().count();
            (failures, rests) = (failures + usize::from(one.1 != Some(0)), rests + usize::from(one.0.is_empty()));
            story.extend([format!("# {programs:?} {arguments:?}"), edit(&mut random, &outputs)]);
        }
    }
    assert!(commands > 300 && failures > 3 && rests > 10, "{commands} commands, {failures} failures, {rests} rests");
}
