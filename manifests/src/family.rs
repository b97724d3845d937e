//! Splits a library into one per source (`each`) or one per bucket, and names the files of targets.

use camino::Utf8Path;
use indexmap::IndexMap;

use crate::declaration::Declaration;
use crate::pattern::Pattern;
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Kind, Source};
use crate::span::{Spanned, Text};
use crate::tree::Tree;
use crate::value::write;

pub(crate) struct Member {
    pub name: Text,
    pub sources: Vec<Source>,
    /// `only-archs` has taken all its sources.
    pub is_left_out: bool,
}

impl Member {
    pub(crate) fn new(name: Text, sources: Vec<Source>) -> Self {
        Self { name, sources, is_left_out: false }
    }
}

pub(crate) fn split(
    declaration: &Declaration,
    sources: Vec<Source>,
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> Vec<Member> {
    match (declaration.table.text("each"), declaration.table.span("buckets")) {
        (None, None) => Vec::new(),
        (Some(template), None) => problems.take(each(template, sources)).unwrap_or_default(),
        (None, Some(span)) => {
            let (members, unmatched) = fill(declaration, sources, tree, problems);
            if let [first, rest @ ..] = &unmatched[..] {
                let others = if rest.is_empty() { String::new() } else { format!(" (or {} more)", rest.len()) };
                problems.error(
                    Problem::at(span, format!("no bucket takes `{}`{others}", first.path))
                        .help("add it to one, or end the list with `{ name = \"other\", sources = [\"**\"] }`"),
                );
            }
            members
        }
        (Some(_), Some(span)) => {
            problems.error(
                Problem::at(span, "a library cannot have both `each` and `buckets`")
                    .help("put each under its own condition, such as `when.'layout == \"buckets\"'.buckets`"),
            );
            Vec::new()
        }
    }
}

/// Compiles share a member if they agree on all that the template asks: the source, and values of the matrix.
fn each(template: &Text, sources: Vec<Source>) -> Result<Vec<Member>, Problem> {
    if !template.value.contains('{') {
        return Err(Problem::at(&template.span, "`each` would give every library the same name").help(write(
            &template.span,
            "each",
            &format!("\"{}-{{stem}}\"", template.value.trim_end_matches('-')),
        )));
    }
    let mut members = IndexMap::new();
    for source in sources {
        let (name, asked) = fill_in("each", template, None, Some(&source))?;
        let name = Spanned { value: name, span: template.span.clone() };
        members.entry(asked).or_insert_with(|| Member::new(name, Vec::new())).sources.push(source);
    }
    Ok(members.into_values().collect())
}

/// The base name of a member's file, if the manifest gives one.
pub(crate) fn output(declaration: &Declaration, member: &Member) -> Result<Option<String>, Problem> {
    let Some(template) = declaration.table.text("output") else { return Ok(None) };
    let is_folded = matches!(declaration.kind(), Kind::Static | Kind::Object)
        && ["each", "buckets"].iter().any(|key| declaration.table.get(key).is_some());
    let mut name = template.clone();
    if declaration.is_family() {
        if !template.value.contains('{') {
            return Err(Problem::at(&template.span, "`output` would give every member of the family the same file")
                .help(write(&template.span, "output", &format!("\"{}-{{name}}\"", template.value))));
        }
        name.value = fill_in("output", template, Some(&member.name.value), member.sources.first())?.0;
    } else if is_folded && template.value.replace("{name}", "").contains('{') {
        return Ok(None);
    } else {
        name.value = fill_in("output", template, Some(&member.name.value), None)?.0;
    }
    check_name(&name).map(|()| Some(name.value))
}

/// The name, and what it was made from.
fn fill_in(
    key: &str,
    template: &Text,
    name: Option<&str>,
    source: Option<&Source>,
) -> Result<(String, Vec<String>), Problem> {
    let combination = source.and_then(|source| source.combination.as_deref());
    let (mut filled, mut asked) = (String::new(), Vec::new());
    let mut rest = template.value.as_str();
    while let Some((before, after)) = rest.split_once('{') {
        // A value of the matrix is written `{{HEAD}}` everywhere else.
        let (after, end) = after.strip_prefix('{').map_or((after, "}"), |inner| (inner, "}}"));
        let placeholder;
        (placeholder, rest) = after.split_once(end).ok_or_else(|| {
            Problem::at(&template.span, "this `{` is never closed").help("write a name such as \"op-{stem}\"")
        })?;
        filled += before;
        if let Some(name) = name.filter(|_| placeholder == "name") {
            filled += name;
        } else if let Some(value) = combination.and_then(|combination| combination.value(placeholder)) {
            let words = value.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
            filled += &words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
            asked.push(value.to_owned());
        } else if let Some((source, part)) = source.and_then(|it| Some((it, part_of(&it.path, placeholder)?))) {
            filled += part;
            asked.push(source.path.to_string());
        } else if end == "}}" {
            return Err(Problem::at(&template.span, format!("there is no variable `{placeholder}`"))
                .help("declare it as one of the `options` or `variables`"));
        } else {
            let axes = combination.into_iter().flat_map(|it| &it.values).map(|(axis, _)| axis.as_str());
            let of_source = ["stem", "dir", "ext"].into_iter().filter(|_| source.is_some());
            return Err(Problem::at(&template.span, format!("`{key}` has no placeholder `{{{placeholder}}}`"))
                .help(suggest(placeholder, of_source.chain(name.map(|_| "name")).chain(axes))));
        }
    }
    Ok((filled + rest, asked))
}

fn part_of<'a>(path: &'a Utf8Path, placeholder: &str) -> Option<&'a str> {
    let part = match placeholder {
        "stem" => path.file_stem(),
        "dir" => path.parent().and_then(Utf8Path::file_name),
        "ext" => path.extension(),
        _ => return None,
    };
    Some(part.unwrap_or(""))
}

pub(crate) fn check_name(Text { value, span }: &Text) -> Result<(), Problem> {
    if value.is_empty()
        || value.starts_with(['-', '.', '@'])
        || value.contains(|c: char| c.is_control() || "/\\<>:\"|?*".contains(c))
    {
        return Err(Problem::at(span, format!("`{value}` cannot name a target, since it becomes a file name"))
            .help("leave out `/ \\ < > : \" | ? *`, and start with neither `-`, `.` nor `@`"));
    }
    Ok(())
}

/// The buckets that got a source, and the sources that none took.
fn fill(
    declaration: &Declaration,
    mut left: Vec<Source>,
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> (Vec<Member>, Vec<Source>) {
    let mut members = Vec::new();
    for bucket in declaration.table.buckets() {
        let patterns: Vec<_> =
            bucket.sources.iter().filter_map(|text| problems.take(Pattern::new(text, tree))).collect();
        let takes = |source: &mut Source| patterns.iter().any(|pattern| pattern.picks(&source.path));
        let sources: Vec<Source> = left.extract_if(.., takes).collect();
        if !sources.is_empty() {
            members.push(Member::new(bucket.name.clone(), sources));
        } else if !crate::sources::are_unmade(declaration, tree) {
            problems.warn(
                Problem::at(
                    &bucket.name.span,
                    format!("bucket `{}` gets no source, so it is not built", bucket.name.value),
                )
                .help("a source goes to the first bucket that matches its path or its file name"),
            );
        }
    }
    (members, left)
}
