//! Takes the headers that cl names, with `/showIncludes`, out of its output.

use std::collections::BTreeSet;

use opforge_toolchains::command_line::decode_console;

use crate::paths::{HOST, Platform, to_bytes};

/// The headers, tidy and sorted, and the rest of the output. ninja drops the headers under `Program Files`, and so
/// misses an update of the SDK; here they stay.
pub(crate) fn split(output: &[u8], prefix: &[u8]) -> (Vec<Vec<u8>>, Vec<u8>) {
    let prefix = if prefix.is_empty() { b"Note: including file: " } else { prefix };
    let here = std::env::current_dir().unwrap_or_default();
    let (mut headers, mut rest, mut left) = (BTreeSet::new(), Vec::new(), output);
    while !left.is_empty() {
        let (line, after) = left.split_at(memchr::memchr2(b'\r', b'\n', left).unwrap_or(left.len()));
        let after = after.strip_prefix(b"\r").unwrap_or(after);
        left = after.strip_prefix(b"\n").unwrap_or(after);
        match line.strip_prefix(prefix).map(<[u8]>::trim_ascii_start) {
            Some(path @ [_, ..]) => _ = headers.insert(normal(HOST, to_bytes(&here), &decode(path))),
            _ if headers.is_empty() && names_a_source(line) => {}
            _ => rest.extend(line.iter().chain(b"\n")),
        }
    }
    (headers.into_iter().collect(), rest)
}

/// cl starts by printing the name of its source.
fn names_a_source(line: &[u8]) -> bool {
    let line = line.to_ascii_lowercase();
    [".c", ".cc", ".cxx", ".cpp", ".c++"].iter().any(|ending| line.ends_with(ending.as_bytes()))
}

/// On Windows, relative to `here` if it is on the same drive. cl changes the case of paths as it pleases.
fn normal(platform: Platform, here: &[u8], path: &[u8]) -> Vec<u8> {
    if platform == Platform::Posix {
        return platform.join(b"", path);
    }
    let [here, full] = [b".", path].map(|path| platform.join(here, path));
    let [from, to] = [&here, &full].map(|path| path.split(|&byte| byte == b'/').collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(one, other)| one.eq_ignore_ascii_case(other)).count();
    // A network path starts with two empty parts, its host and its share.
    if shared < if full.starts_with(b"//") { 4 } else { 1 } {
        return full;
    }
    let parts = std::iter::repeat_n(&b".."[..], from.len() - shared).chain(to[shared..].iter().copied());
    parts.collect::<Vec<_>>().join(&b'/')
}

fn decode(path: &[u8]) -> Vec<u8> {
    if cfg!(windows) { decode_console(path).into_bytes() } else { path.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_headers_are_relative_on_their_own_drive_in_any_case() {
        let normal = |path: &str| String::from_utf8(normal(Platform::Windows, br"C:\Work\build", path.as_bytes()));
        assert_eq!(normal(r"c:\work\BUILD\gen\A.h").unwrap(), "gen/A.h");
        assert_eq!(normal(r"C:\Program Files\sdk\..\a.h").unwrap(), "../../Program Files/a.h");
        assert_eq!(normal(r"..\src\a.h").unwrap(), "../src/a.h");
        assert_eq!(normal(r"D:\a\b.h").unwrap(), "D:/a/b.h");
    }
}
