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

#[cfg(test)]
mod tests {
    use super::*;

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
