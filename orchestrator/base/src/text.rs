//! Turns the bytes of a file into text.

use std::borrow::Cow;

/// A byte order mark chooses between UTF-8 and UTF-16, and is dropped. With no mark the bytes are UTF-8. What cannot be
/// decoded becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// As [`decode`], or the number of the first line that is not text. A zero is not text: it is how UTF-16 with no mark
/// looks.
pub fn decode_exactly(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|character| character == '\0' || is_malformed && character == char::REPLACEMENT_CHARACTER) {
        Some(offset) => Err(text[..offset].matches('\n').count() + 1),
        None => Ok(text),
    }
}

/// Drops a terminal's control sequences: `ESC [` up to a letter, and `ESC ]`, which starts a link, up to its end.
pub fn without_colour(text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split(|&byte| byte == 0x1B);
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let last = match piece.first() {
            Some(b'[') => piece.iter().position(u8::is_ascii_alphabetic),
            Some(b']') => piece.iter().position(|&byte| byte == 0x07),
            first => first.map(|_| 0),
        };
        plain.extend(last.map_or(&[][..], |last| &piece[last + 1..]));
    }
    plain
}

/// Replaces each `from` for which `may_follow` accepts the text before it.
pub fn replace(text: &[u8], from: &str, to: &str, may_follow: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let (mut result, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, from).filter(|&at| may_follow(&text[..at])) {
        result.extend_from_slice(&text[done..at]);
        result.extend_from_slice(to.as_bytes());
        done = at + from.len();
    }
    result.extend_from_slice(&text[done..]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_and_links_are_dropped() {
        let text = b"\x1b[01m\x1b[Ka.c:\x1b[m [\x1b]8;;https://x\x07-Wall\x1b]8;;\x1b\\]\n";
        assert_eq!(without_colour(text), b"a.c: [-Wall]\n");
    }

    #[test]
    fn a_mark_chooses_the_encoding() {
        for bytes in [&b"a\xC3\xA9"[..], b"\xEF\xBB\xBFa\xC3\xA9", b"\xFF\xFEa\0\xE9\0", b"\xFE\xFF\0a\0\xE9"] {
            assert_eq!(decode_exactly(bytes).as_deref(), Ok("aé"), "{bytes:?}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        assert_eq!(decode_exactly(b"a\0=\0"), Err(1));
        assert_eq!(decode_exactly(b"a\nb\xE9\n"), Err(2));
        assert_eq!(decode(b"b\xE9"), "b\u{FFFD}");
    }
}
