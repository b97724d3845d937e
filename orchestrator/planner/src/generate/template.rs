//! Fills in a template as CMake's `configure_file` does, so that a project's `config.h.in` serves both.

use opforge_base::text::decode_exactly;

/// The template's own bytes stay, with its byte order mark. Values go in as UTF-8, or as UTF-16 if the mark says so.
/// An error is a line's number and what is wrong there.
pub(super) fn fill(template: &[u8], values: &[(String, String)]) -> Result<Vec<u8>, (usize, String)> {
    let (mark, rest) = match template {
        [0xEF, 0xBB, 0xBF, ..] => template.split_at(3),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => template.split_at(2),
        _ => template.split_at(0),
    };
    let mut filled = mark.to_vec();
    if mark.len() == 2 {
        let text =
            decode_exactly(template).map_err(|line| (line, "this is not UTF-16, as its mark says".to_owned()))?;
        let encode = if mark[0] == 0xFF { u16::to_le_bytes } else { u16::to_be_bytes };
        filled.extend(fill_text(&text, values)?.encode_utf16().flat_map(encode));
        return Ok(filled);
    }
    // Placeholders are ASCII, so with a character for each byte, any encoding that has ASCII in it comes through.
    let widen = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
    let values: Vec<_> = values.iter().map(|(name, value)| (name.clone(), widen(value.as_bytes()))).collect();
    filled.extend(fill_text(&widen(rest), &values)?.chars().map(|character| character as u8));
    Ok(filled)
}

fn fill_text(template: &str, values: &[(String, String)]) -> Result<String, (usize, String)> {
    let value = |name: &str| values.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str());
    let lines = template.split_inclusive('\n').enumerate().map(|(index, line)| {
        substitute(&define(line, &value).unwrap_or_else(|| line.to_owned()), &value)
            .map_err(|problem| (index + 1, problem))
    });
    lines.collect()
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// What a `#cmakedefine` line becomes.
fn define<'a>(line: &str, value: &impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let (start, rest) = line.split_once("cmakedefine").filter(|(start, _)| start.trim_ascii() == "#")?;
    let (is_number, rest) = rest.strip_prefix("01").map_or((false, rest), |rest| (true, rest));
    let name = rest.trim_ascii_start().split(|c| !is_name(c)).next()?;
    let is_on =
        value(name).is_some_and(|value| !["", "0", "off", "no", "false", "n"].contains(&value.to_lowercase().as_str()));
    let end = &line[line.trim_ascii_end().len()..];
    Some(match (is_number, is_on) {
        (true, _) => format!("{start}define {name} {}{end}", u8::from(is_on)),
        (false, true) => format!("{start}define{rest}"),
        (false, false) => format!("/* #undef {name} */{end}"),
    })
}

/// Only a name in capitals is certainly meant as a placeholder, and so an error if it has no value.
fn substitute<'a>(line: &str, value: &impl Fn(&str) -> Option<&'a str>) -> Result<String, String> {
    let (mut text, mut rest) = (String::new(), line);
    while let Some(at) = rest.find(['@', '$']) {
        text += &rest[..at];
        rest = &rest[at..];
        let (open, close) = if rest.starts_with("${") { ("${", '}') } else { ("@", '@') };
        let found = rest.strip_prefix(open).and_then(|inner| inner.split_once(close));
        match found.filter(|(name, _)| name.chars().all(is_name)).map(|(name, after)| (name, value(name), after)) {
            Some((_, Some(value), after)) => (text, rest) = (text + value, after),
            Some((name, None, _))
                if open == "@" && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase) =>
            {
                return Err(format!("`@{name}@` has no value; add \"{name}=…\" to `values`"));
            }
            _ => (text, rest) = (text + &rest[..1], &rest[1..]),
        }
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_and_switches_are_filled_and_other_text_stays() {
        let values =
            [("V", "1.2"), ("ON", "true"), ("OFF", "false"), ("AT", "@V@")].map(|(a, b)| (a.to_owned(), b.to_owned()));
        let template =
            "a@b.c @x@V@ ${V} ${X} $ @AT@\r\n#cmakedefine ON \"@V@\"\n# cmakedefine OFF @NONE@\r\n#cmakedefine01 NONE";
        let expected = "a@b.c @x1.2 1.2 ${X} $ @V@\r\n#define ON \"1.2\"\n/* #undef OFF */\r\n#define NONE 0";
        assert_eq!(fill(template.as_bytes(), &values).unwrap(), expected.as_bytes());
        assert_eq!(fill(b"\n@MISSING@", &values).unwrap_err().0, 2);
    }

    #[test]
    fn a_template_keeps_its_encoding() {
        let filled = |template: &[u8]| fill(template, &[("A".to_owned(), "é".to_owned())]).unwrap();
        assert_eq!(filled(b"\xEF\xBB\xBF#cmakedefine A"), b"\xEF\xBB\xBF#define A");
        assert_eq!(filled(b"\xA9 @A@\n#cmakedefine01 B \xA0\n"), b"\xA9 \xC3\xA9\n#define B 0\n");
        assert_eq!(filled(b"\xFF\xFE@\0A\0@\0"), b"\xFF\xFE\xE9\0");
        assert_eq!(filled(b"\xFE\xFF\0@\0A\0@"), b"\xFE\xFF\0\xE9");
    }
}
