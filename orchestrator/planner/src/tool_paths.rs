//! Makes the paths in a tool's messages absolute, for a reader who is not in the directory that the tool ran in.
//!
//! Tools speak many languages, so a path is known by the `:12` or `(12)` after it, and by naming a file.

use std::path::Path;

use camino::Utf8Path;
use opforge_toolchains::HERE;

/// No longer text is tried as a relative path.
const LONGEST: usize = 512;

/// `root` is where the tool ran.
pub(crate) fn absolute(messages: &[u8], root: &Utf8Path) -> Vec<u8> {
    let mut result = Vec::with_capacity(messages.len());
    for line in messages.split_inclusive(|&byte| byte == b'\n') {
        let text = line.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        match find(text, &|path| root.as_std_path().join(path).is_file()) {
            Some((start, path_start)) => {
                result.extend_from_slice(&line[..start]);
                result.extend_from_slice(root.join("").as_str().as_bytes());
                result.extend_from_slice(&line[path_start..]);
            }
            None => result.extend_from_slice(line),
        }
    }
    result
}

/// Where the line's first relative path starts, with and without the name that compilers have for their directory.
fn find(line: &str, is_file: &dyn Fn(&Path) -> bool) -> Option<(usize, usize)> {
    let is_numbered = |at: &usize| line[at + 1..].starts_with(|next: char| next.is_ascii_digit());
    let numbered = line.match_indices([':', '(']).map(|(at, _)| at).find(is_numbered);
    // gcc heads a function's messages with `FILE: In function`.
    for end in numbered.into_iter().chain(line.find(':')).filter(|&end| end <= LONGEST) {
        let after_space = line[..end].match_indices(' ').map(|(at, _)| at + 1);
        let after_colour = line[..end].rfind('\x1B').and_then(|at| Some(at + line[at..end].find(['m', 'K'])? + 1));
        for start in [0].into_iter().chain(after_colour).chain(after_space) {
            let written = &line[start..end];
            let path = written.strip_prefix(HERE).map_or(written, |rest| rest.trim_start_matches('/'));
            match Path::new(path) {
                path if path.has_root() && is_file(path) => return None,
                relative if is_file(relative) => return Some((start, end - path.len())),
                _ => {}
            }
        }
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn each_compilers_way_of_naming_a_place_is_made_absolute() {
        let directory = tempfile::tempdir().unwrap();
        let root = camino::Utf8Path::from_path(directory.path()).unwrap();
        std::fs::create_dir(root.join("my ops")).unwrap();
        std::fs::write(root.join("my ops/a.cpp"), "").unwrap();
        for line in [
            "@my ops/a.cpp:1:18: error: x",
            "@my ops/a.cpp: In function 'int f(1)':",
            "In file included from @my ops/a.cpp:3,",
            "\x1B[01m\x1B[K@my ops/a.cpp:1:18:\x1B[m\x1B[K error",
            "\x1B[1m@my ops/a.cpp:1:18: \x1B[0m",
            "@my ops/a.cpp(12): error C2065",
            "    1 | #include \"my ops/a.cpp\"",
            "absent.cpp:1:1: error",
        ] {
            let (given, expected) = (line.replace('@', ""), line.replace('@', &format!("{root}/")));
            assert_eq!(super::absolute(given.as_bytes(), root), expected.as_bytes(), "{line}");
            assert_eq!(super::absolute(expected.as_bytes(), root), expected.as_bytes(), "{line}");
        }
    }
}
