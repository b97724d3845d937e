//! Splits a library into one per source (`each`) or one per bucket.

use camino::Utf8Path;

use crate::pattern::Pattern;
use crate::problem::{Problem, Problems, Spanned, suggest};
use crate::project::Source;
use crate::table::Table;
use crate::tree::Tree;
use crate::value::Text;

pub(crate) struct Member {
    pub name: Text,
    pub sources: Vec<Source>,
}

/// The members, or `None` if the table does not describe a family.
pub(crate) fn split(
    table: &Table,
    sources: &[Source],
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> Option<Vec<Member>> {
    match (table.text("each"), table.span("buckets")) {
        (None, None) => None,
        (Some(template), None) => Some(problems.take(each(template, sources)).unwrap_or_default()),
        (None, Some(span)) => {
            let (members, unmatched) = fill(table, sources, tree, problems);
            if let [first, rest @ ..] = &unmatched[..] {
                let others = if rest.is_empty() { String::new() } else { format!(" (or {} more)", rest.len()) };
                problems.error(
                    Problem::at(span, format!("no bucket takes `{}`{others}", first.path))
                        .help("add it to one, or end the list with `{ name = \"other\", sources = [\"**\"] }`"),
                );
            }
            Some(members)
        }
        (Some(_), Some(span)) => {
            problems.error(
                Problem::at(span, "a library cannot have both `each` and `buckets`")
                    .help("put each under its own condition, such as `when.'layout == \"buckets\"'.buckets`"),
            );
            Some(Vec::new())
        }
    }
}

fn each(template: &Text, sources: &[Source]) -> Result<Vec<Member>, Problem> {
    if !template.value.contains('{') {
        return Err(Problem::at(&template.span, "`each` would give every library the same name")
            .help(format!("write `each = \"{}-{{stem}}\"`", template.value.trim_end_matches('-'))));
    }
    let member = |source: &Source| {
        let name = Spanned { value: fill_in(template, &source.path)?, span: template.span.clone() };
        Ok(Member { name, sources: vec![source.clone()] })
    };
    sources.iter().map(member).collect()
}

fn fill_in(template: &Text, path: &Utf8Path) -> Result<String, Problem> {
    let mut name = String::new();
    let mut rest = template.value.as_str();
    while let Some((before, after)) = rest.split_once('{') {
        let placeholder;
        (placeholder, rest) = after.split_once('}').ok_or_else(|| {
            Problem::at(&template.span, "this `{` is never closed").help("write a name such as \"op-{stem}\"")
        })?;
        let part = match placeholder {
            "stem" => path.file_stem(),
            "dir" => path.parent().and_then(Utf8Path::file_name),
            "ext" => path.extension(),
            _ => {
                return Err(Problem::at(&template.span, format!("`each` has no placeholder `{{{placeholder}}}`"))
                    .help(suggest(placeholder, ["stem", "dir", "ext"])));
            }
        };
        name.extend([before, part.unwrap_or("")]);
    }
    Ok(name + rest)
}

/// The buckets that got a source, and the sources that none took.
fn fill(table: &Table, sources: &[Source], tree: &Tree<'_>, problems: &mut Problems) -> (Vec<Member>, Vec<Source>) {
    let mut left = sources.to_vec();
    let mut members = Vec::new();
    for bucket in table.buckets() {
        let patterns: Vec<_> =
            bucket.sources.iter().filter_map(|text| problems.take(Pattern::new(text, tree))).collect();
        let takes = |source: &mut Source| patterns.iter().any(|pattern| pattern.picks(&source.path));
        let sources: Vec<Source> = left.extract_if(.., takes).collect();
        if sources.is_empty() && crate::sources::are_unmade(table, tree) {
            continue;
        } else if sources.is_empty() {
            problems.warn(
                Problem::at(
                    &bucket.name.span,
                    format!("bucket `{}` gets no source, so it is not built", bucket.name.value),
                )
                .help("a source goes to the first bucket that matches its path or its file name"),
            );
        } else {
            members.push(Member { name: bucket.name.clone(), sources });
        }
    }
    (members, left)
}
