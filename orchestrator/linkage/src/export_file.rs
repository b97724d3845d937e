//! A version script or .def file of the user's.
//!
//! A linker takes only one, so it is read here and written again with what the project's other binaries import.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::names;

/// The version of what a library exports only for the project, which keeps that out of the user's versions.
const PRIVATE_VERSION: &str = "OPFORGE_PRIVATE";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExportFile {
    VersionScript(Vec<Version>),
    /// The entries under `EXPORTS`, and the lines of the other statements but `LIBRARY` and `NAME`.
    Definitions(Vec<Entry>, Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Empty in a script that only hides.
    name: String,
    parents: Vec<String>,
    patterns: Vec<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Pattern {
    text: String,
    is_global: bool,
    is_cxx: bool,
    is_exact: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// What it stands for: a symbol, or `DLL.NAME`.
    pub internal: Option<String>,
    pub ordinal: Option<u16>,
    pub noname: bool,
    pub data: bool,
    pub private: bool,
}

impl ExportFile {
    pub fn version_script(text: &str) -> Result<Self, String> {
        let tokens = tokens(text);
        let mut tokens = tokens.iter().map(String::as_str).peekable();
        let mut versions = Vec::new();
        while let Some(first) = tokens.next() {
            let name = if first == "{" { "" } else { first };
            if !name.is_empty() && tokens.next() != Some("{") {
                return Err(format!("`{{` must follow `{name}`"));
            }
            let mut version = Version { name: name.to_owned(), ..Version::default() };
            let (mut is_global, mut language) = (true, None);
            loop {
                match tokens.next().ok_or("a `{` is never closed")? {
                    ";" => {}
                    "}" if language.take().is_some() => {}
                    "}" => break,
                    scope @ ("global" | "local") if tokens.next_if_eq(&":").is_some() => is_global = scope == "global",
                    "extern" if tokens.peek().is_some_and(|next| next.starts_with('"')) => {
                        language = tokens.next();
                        tokens.next_if_eq(&"{").ok_or("`{` must follow `extern` and its language")?;
                    }
                    stray @ ("{" | ":") => return Err(format!("`{stray}` stands where a symbol should")),
                    word => version.patterns.push(Pattern {
                        text: word.trim_matches('"').to_owned(),
                        is_global,
                        is_cxx: language == Some("\"C++\""),
                        is_exact: word.starts_with('"') || !word.contains(['*', '?', '[']),
                    }),
                }
            }
            version.parents.extend(tokens.by_ref().take_while(|token| *token != ";").map(str::to_owned));
            versions.push(version);
        }
        Ok(Self::VersionScript(versions))
    }

    pub fn definitions(text: &str) -> Result<Self, String> {
        const OTHERS: [&str; 7] = ["DESCRIPTION", "HEAPSIZE", "SECTIONS", "SEGMENTS", "STACKSIZE", "STUB", "VERSION"];
        let (mut entries, mut others) = (Vec::new(), Vec::new());
        let mut is_exports = false;
        for line in text.lines().map(|line| line.split(';').next().unwrap_or("").trim()) {
            let spaced = line.replace('=', " = ");
            let mut words = spaced.split_whitespace().map(|word| word.trim_matches('"')).peekable();
            let first = line.split_whitespace().next().unwrap_or("");
            is_exports = first == "EXPORTS" || is_exports && !OTHERS.contains(&first);
            if ["", "LIBRARY", "NAME"].contains(&first) {
                continue;
            }
            if !is_exports {
                others.push(line.to_owned());
                continue;
            }
            words.next_if(|_| first == "EXPORTS");
            while let Some(name) = words.next() {
                let mut entry = Entry { name: name.to_owned(), ..Entry::default() };
                let is_attribute = |word: &&str| {
                    word.starts_with('@') || ["=", "NONAME", "DATA", "CONSTANT", "PRIVATE"].contains(word)
                };
                while let Some(word) = words.next_if(is_attribute) {
                    match word {
                        "=" => entry.internal = words.next().map(str::to_owned),
                        "NONAME" => entry.noname = true,
                        "PRIVATE" => entry.private = true,
                        "DATA" | "CONSTANT" => entry.data = true,
                        _ => {
                            let number = if word == "@" { words.next().unwrap_or("") } else { &word[1..] };
                            entry.ordinal = Some(number.parse().map_err(|_| format!("`{line}` has no valid ordinal"))?);
                        }
                    }
                }
                entries.push(entry);
            }
        }
        Ok(Self::Definitions(entries, others))
    }

    /// GNU linkers take several version scripts as one, and of .def files the last counts.
    pub fn followed_by(self, next: Self) -> Self {
        match (self, next) {
            (Self::VersionScript(first), Self::VersionScript(second)) => Self::VersionScript([first, second].concat()),
            (_, next) => next,
        }
    }

    pub(crate) fn exports(&self, name: &str) -> bool {
        match self {
            Self::VersionScript(versions) => best_match(versions, name).is_none_or(|(_, pattern)| pattern.is_global),
            Self::Definitions(..) => self.entry(name).is_some(),
        }
    }

    pub(crate) fn entry(&self, name: &str) -> Option<&Entry> {
        let Self::Definitions(entries, _) = self else { return None };
        entries.iter().find(|entry| entry.name == name)
    }

    /// The names that a .def file exports, each with the symbol that it stands for.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = if let Self::Definitions(entries, _) = self { &entries[..] } else { &[] };
        entries.iter().map(|entry| (entry.name.as_str(), entry.internal.as_deref().unwrap_or(&entry.name)))
    }

    /// Whether it names a symbol, rather than letting it pass with all the rest.
    pub(crate) fn promises(&self, name: &str) -> bool {
        match self {
            Self::VersionScript(versions) => {
                best_match(versions, name).is_some_and(|(_, it)| it.is_global && it.text != "*")
            }
            Self::Definitions(..) => self.exports(name),
        }
    }

    pub(crate) fn version_of(&self, name: &str) -> Option<&str> {
        let Self::VersionScript(versions) = self else { return None };
        let (version, _) = best_match(versions, name).filter(|(_, pattern)| pattern.is_global)?;
        Some(version.name.as_str()).filter(|name| !name.is_empty())
    }

    /// Makes a version script export `names` too. It loses the exact names that are not defined, which lld refuses.
    pub(crate) fn adapt<'a>(&mut self, names: impl Iterator<Item = &'a str>, is_defined: impl Fn(&str) -> bool) {
        let added: Vec<&str> = names.filter(|name| !self.exports(name)).collect();
        let Self::VersionScript(versions) = self else { return };
        for version in versions.iter_mut() {
            version.patterns.retain(|it| !it.is_exact || it.is_cxx || is_defined(&it.text));
            let is_overruled = |it: &Pattern| !it.is_global && it.is_exact && added.iter().any(|name| it.matches(name));
            version.patterns.retain(|it| !is_overruled(it));
        }
        if !added.is_empty() && versions.iter().all(|version| !version.name.is_empty()) {
            versions.push(Version { name: PRIVATE_VERSION.to_owned(), ..Version::default() });
        }
        let pattern = |name: &str| Pattern { text: name.to_owned(), is_global: true, is_cxx: false, is_exact: true };
        if let Some(last) = versions.last_mut() {
            last.patterns.extend(added.into_iter().map(pattern));
        }
    }

    /// The text of a version script.
    pub(crate) fn script(&self) -> Option<String> {
        let Self::VersionScript(versions) = self else { return None };
        let mut text = String::new();
        for Version { name, parents, patterns } in versions {
            let _ = writeln!(text, "{name} {{");
            for (scope, is_global) in [("global", true), ("local", false)] {
                for (index, pattern) in patterns.iter().filter(|it| it.is_global == is_global).enumerate() {
                    if index == 0 {
                        let _ = writeln!(text, "  {scope}:");
                    }
                    let word = if pattern.is_exact { format!("\"{}\"", pattern.text) } else { pattern.text.clone() };
                    let _ = match pattern.is_cxx {
                        true => writeln!(text, "    extern \"C++\" {{ {word}; }};"),
                        false => writeln!(text, "    {word};"),
                    };
                }
            }
            let _ = writeln!(text, "}} {};", parents.join(" "));
        }
        Some(text)
    }
}

/// As GNU ld has it: an exact name beats a wildcard, any wildcard beats `*`, and then `global` beats `local`.
fn best_match<'a>(versions: &'a [Version], name: &str) -> Option<(&'a Version, &'a Pattern)> {
    let patterns = versions.iter().flat_map(|version| version.patterns.iter().map(move |pattern| (version, pattern)));
    let matching = patterns.filter(|(_, pattern)| pattern.matches(name));
    matching.max_by_key(|(_, pattern)| (pattern.is_exact, pattern.text != "*", pattern.is_global))
}

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        let demangled = self.is_cxx.then(|| names::as_gnu_demangles(name));
        let name = demangled.as_deref().unwrap_or(name);
        if self.is_exact {
            return self.text.replace(' ', "") == name.replace(' ', "");
        }
        glob(&self.text, name)
    }
}

/// With `*`, `?` and sets such as `[a-z]`.
fn glob(pattern: &str, name: &str) -> bool {
    let set = pattern.split_once('[').and_then(|(before, rest)| Some((before, rest.split_once(']')?)));
    let Some((before, (set, after))) = set else { return WildMatch::new(pattern).matches(name) };
    let listed: Vec<char> = set.trim_start_matches(['!', '^']).chars().collect();
    let holds = |character: char| {
        let in_range = listed.windows(3).any(|it| it[1] == '-' && (it[0]..=it[2]).contains(&character));
        (in_range || listed.contains(&character)) != set.starts_with(['!', '^'])
    };
    let before = WildMatch::new(before);
    name.char_indices()
        .any(|(at, it)| holds(it) && before.matches(&name[..at]) && glob(after, &name[at + it.len_utf8()..]))
}

/// Words, quoted words and `{`, `}`, `;` and `:`, without comments.
fn tokens(mut text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let after = |end: &str, skip: usize| text[skip..].find(end).map_or(text.len(), |at| skip + at + end.len());
        let length = match text.as_bytes() {
            [] => return tokens,
            [b'#', ..] => after("\n", 1),
            [b'/', b'*', ..] => after("*/", 2),
            [b'"', ..] => after("\"", 1),
            [b'{' | b'}' | b';', ..] => 1,
            [b':', rest @ ..] if !rest.starts_with(b":") => 1,
            _ => {
                let is_end = |character: char| character.is_whitespace() || "{};:#\"".contains(character);
                let line = text.lines().next().unwrap_or(text);
                line.replace("::", "__").find(is_end).unwrap_or(line.len())
            }
        };
        let (token, rest) = text.split_at(length);
        if !token.starts_with('#') && !token.starts_with("/*") {
            tokens.push(token.to_owned());
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_gives_each_name_its_version_or_hides_it() {
        let text = "# old\nV1 { global: api_[a-m]*; extern \"C++\" { ns::*; \"top(int)\" }; local:*; };\n\
                    /* new */ V2 { api_zoom; local: api_hidden; } V1;";
        let mut script = ExportFile::version_script(text).unwrap();
        for (name, version) in [
            ("api_add", Some("V1")),
            ("api_zoom", Some("V2")),
            ("_ZN2ns1fEv", Some("V1")),
            ("_Z3topi", Some("V1")),
            ("_Z3topl", None),
            ("api_next", None),
            ("api_hidden", None),
        ] {
            assert_eq!((script.version_of(name), script.exports(name)), (version, version.is_some()), "{name}");
        }
        script.adapt(["api_add", "api_hidden"].into_iter(), |name| name != "api_zoom");
        let again = ExportFile::version_script(&script.script().unwrap()).unwrap();
        let versions = ["api_add", "api_hidden", "api_zoom"].map(|name| again.version_of(name));
        assert_eq!(versions, [Some("V1"), Some(PRIVATE_VERSION), None]);
        assert!(ExportFile::version_script("{ global: f; };").unwrap().exports("unlisted"));
        assert!(["V1 { f;", "V1 f;", "{ : };"].iter().all(|text| ExportFile::version_script(text).is_err()));
    }

    #[test]
    fn a_def_file_keeps_its_ordinals_and_aliases() {
        let file =
            ExportFile::definitions("LIBRARY x\nEXPORTS a @3 NONAME ; why\n b=inner PRIVATE\n c @ 4 DATA\nVERSION 1.2");
        let entry = |name: &str| Entry { name: name.to_owned(), ..Entry::default() };
        let entries = vec![
            Entry { ordinal: Some(3), noname: true, ..entry("a") },
            Entry { internal: Some("inner".to_owned()), private: true, ..entry("b") },
            Entry { ordinal: Some(4), data: true, ..entry("c") },
        ];
        assert_eq!(file, Ok(ExportFile::Definitions(entries, vec!["VERSION 1.2".to_owned()])));
        assert!(ExportFile::definitions("EXPORTS\n f @70000").is_err());
    }
}
