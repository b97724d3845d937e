//! Random lists of headers, whole and damaged. `OPFORGE_FUZZ_ROUNDS` lengthens the run.

use std::path::PathBuf;

use fastrand::Rng;
use opforge_toolchains::HeaderReport;

fn rounds() -> impl Iterator<Item = Rng> {
    (0..opforge_base::env::var("OPFORGE_FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap()))
        .map(Rng::with_seed)
}

fn names(random: &mut Rng) -> Vec<String> {
    let letters: Vec<char> = "ab/ \\#$:;*%=|\"'ü中".chars().collect();
    let name = |random: &mut Rng| (0..random.usize(..8)).map(|_| letters[random.usize(..letters.len())]).collect();
    (0..random.usize(..5)).map(|_| name(random)).map(|name: String| name + ".h").collect()
}

/// As gcc writes it.
fn depfile(names: &[String], random: &mut Rng) -> String {
    let mut text = "a.o:".to_owned();
    for name in names {
        text += [" ", " \\\n ", " \\\r\n  "][random.usize(..3)];
        let mut backslashes = 0;
        for letter in name.chars() {
            match letter {
                ' ' => text += &"\\".repeat(backslashes + 1),
                '#' => text.push('\\'),
                // Only gcc 10 before 10.3 does. After a backslash, the text alone cannot be read without it.
                ':' if backslashes > 0 || random.bool() => text.push('\\'),
                '$' => text.push('$'),
                _ => {}
            }
            backslashes = if letter == '\\' { backslashes + 1 } else { 0 };
            text.push(letter);
        }
    }
    text + "\n"
}

#[test]
fn any_name_comes_back_as_it_was_written() {
    for mut random in rounds() {
        let names = names(&mut random);
        let text = depfile(&names, &mut random);
        let read = HeaderReport::Depfile("d".into()).parse_in(".".as_ref(), text.as_bytes()).unwrap();
        assert_eq!(
            read.into_iter().map(PathBuf::into_os_string).collect::<Vec<_>>(),
            *names.iter().map(String::as_str).collect::<Vec<_>>(),
            "{text}"
        );
    }
}

#[test]
fn damage_gives_an_error_or_no_more_than_was_there() {
    use HeaderReport::{Depfile, List, NvccDepfile, SourceDependencies};
    for mut random in rounds() {
        let names = names(&mut random);
        let json = || format!(r#"{{"Data": {{"Includes": {names:?}}}}}"#);
        let mut bytes = if random.bool() { depfile(&names, &mut random) } else { json() }.into_bytes();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..=bytes.len());
            match random.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, random.u8(..)),
                _ => drop(bytes.splice(at..at, vec![b"\\\n\r :$[\t"[random.usize(..8)]; 1 << random.usize(..9)])),
            }
        }
        for report in [Depfile, NvccDepfile, List, SourceDependencies].map(|kind| kind("d".into())) {
            let files = report.parse_in(".".as_ref(), &bytes).unwrap_or_default();
            // Off Unix, a byte that is not text becomes a character of three.
            let most = bytes.len() * if cfg!(unix) { 1 } else { 3 };
            assert!(files.iter().map(|file| file.as_os_str().len()).sum::<usize>() <= most, "{bytes:?}");
        }
    }
}
