//! Restates, for somebody who wrote Rust, what a diagnostic says in TOML and flags.

/// The keys whose method takes its value as TOML writes it.
const METHODS: [&str; 14] = [
    "sources",
    "exclude",
    "include",
    "defines",
    "flags",
    "link-flags",
    "deps",
    "public.include",
    "public.defines",
    "public.deps",
    "c-exports",
    "each",
    "std",
    "exports",
];

const PHRASES: [(&str, &str); 5] = [
    ("the manifest", "the project"),
    ("a manifest", "a project"),
    (", with its keys on the lines below", " and set its keys"),
    (" below it", ""),
    ("the value in \"quotes\"", "the value as a string"),
];

pub(super) fn message(text: &str) -> String {
    restate(text, |code, _| table(code))
}

/// `None` for advice on TOML's quotes.
pub(super) fn help(text: &str) -> Option<String> {
    let code = |code: &str, section: Option<&str>| flag(code).or_else(|| assignment(code, section)).or(table(code));
    (!text.contains("'single quotes'")).then(|| restate(text, code))
}

/// Rewrites the prose, and with `code` what stands in backticks. For `A` under `[B]`, `code` is given both.
fn restate(text: &str, code: impl Fn(&str, Option<&str>) -> Option<String>) -> String {
    let pieces: Vec<&str> = text.split('`').collect();
    let (mut result, mut next) = (Vec::new(), 0);
    while let Some(&piece) = pieces.get(next) {
        next += 1;
        if next % 2 == 1 {
            result.push(PHRASES.iter().fold(piece.to_owned(), |text, (old, new)| text.replace(old, new)));
            continue;
        }
        let section = match pieces[next..] {
            [" under ", table, ..] if piece.contains(" = ") && !table.contains('.') => header(table),
            _ => None,
        };
        let new = code(piece, section);
        next += if section.is_some() && new.is_some() { 2 } else { 0 };
        result.push(new.unwrap_or_else(|| piece.to_owned()));
    }
    result.join("`")
}

fn header(code: &str) -> Option<&str> {
    let name = code.strip_prefix('[')?.strip_suffix(']')?;
    let is_table = name.split('.').next()?.bytes().all(|byte| byte.is_ascii_lowercase()) && name.len() > 3;
    is_table.then_some(name)
}

fn table(code: &str) -> Option<String> {
    let name = header(code)?;
    Some(match name.split_once('.') {
        Some(("library", name)) => format!("Library::new({:?})", name.trim_matches('"')),
        Some(("executable", name)) => format!("Executable::new({:?})", name.trim_matches('"')),
        _ => name.to_owned(),
    })
}

fn assignment(code: &str, section: Option<&str>) -> Option<String> {
    let (key, value) = code.split_once(" = ").filter(|(key, _)| !key.starts_with('{'))?;
    Some(match (section, key) {
        (Some(section), _) => format!("Project::set({:?}, {value})", format!("{section}.{key}")),
        (None, "exports") if matches!(value, "\"all\"" | "\"annotated\"") => {
            format!(".export_{}()", value.trim_matches('"'))
        }
        (None, _) if METHODS.contains(&key) => format!(".{}({value})", key.replace(['-', '.'], "_")),
        (None, _) => format!(".set({key:?}, {value})"),
    })
}

fn flag(code: &str) -> Option<String> {
    match code.split_once(' ').unwrap_or((code, "")) {
        ("-D", "") => Some("Build::option".to_owned()),
        ("-D", setting) => setting.split_once('=').map(|(name, value)| format!(".option({name:?}, {value:?})")),
        ("--build-dir", "") => Some("Build::build_dir".to_owned()),
        (flag @ ("--profile" | "--target" | "--toolchain" | "--allow" | "--deny"), value) => Some(match value {
            "" => format!("Build::{}", &flag[2..]),
            _ => format!(".{}({value:?})", &flag[2..]),
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn advice_becomes_rust() {
        for (toml, rust) in [
            (r#"add `deps = ["host"]` to `[library.ops]`"#, r#"add `.deps(["host"])` to `Library::new("ops")`"#),
            (r#"or set `cycles = "merge"` under `[link]`"#, r#"or set `Project::set("link.cycles", "merge")`"#),
            (r#"write `exports = "all"`"#, "write `.export_all()`"),
            (r#"add `kind = "headers"`"#, r#"add `.set("kind", "headers")`"#),
            ("write `-D layout=merged`", r#"write `.option("layout", "merged")`"#),
            ("a glob may use `*` and `[a-z]`", "a glob may use `*` and `[a-z]`"),
            ("did you mean `the manifest`? `", "did you mean `the manifest`? `"),
        ] {
            assert_eq!(super::help(toml).unwrap(), rust);
        }
    }
}
