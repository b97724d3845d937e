//! Joins the files that `include` names into one list of entries, whose paths are all relative to the first.

use std::collections::VecDeque;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use toml::de::DeValue;
use typed_arena::Arena;

use crate::document::Document;
use crate::entries::{Entry, Parser, strings};
use crate::imports::is_library_path;
use crate::pattern::Pattern;
use crate::problem::{Problem, Problems};
use crate::schema::Type;
use crate::span::{Text, syntax_at};
use crate::tree::{Tree, clean_path};
use crate::value::{self, Checked};

/// The conditions of an `include` guard all that the file says.
pub(crate) fn parse<'a>(
    document: &mut Document,
    texts: &'a Arena<Arc<str>>,
    tree: &mut Tree<'_>,
    problems: &mut Problems,
) -> Vec<Entry<'a>> {
    let (mut parser, mut all) = (Parser::default(), Vec::new());
    let mut known = IndexSet::from([real(document.path())]);
    // Each file's text, or `None` for the description.
    let first = document.description().is_none().then(|| document.last());
    let mut waiting = VecDeque::from([(first, Utf8PathBuf::new(), Vec::new())]);
    while let Some((file, directory, conditions)) = waiting.pop_front().filter(|_| !problems.is_full()) {
        let mut entries = match file {
            Some((text, start)) => parser.parse(texts.alloc(text), start, &conditions, problems),
            None => {
                let table = document.description().map(|description| description.table(texts, problems));
                parser.entries(table.unwrap_or_default(), &conditions, problems)
            }
        };
        for entry in entries.iter_mut().filter(|_| directory != "") {
            rebase(entry, &directory, tree);
        }
        for entry in entries.extract_if(.., |entry| entry.path.len() == 1 && entry.path[0].value == "include") {
            let Some(Checked::List(list)) = problems.take(value::check("include", Type::List, &entry.value)) else {
                continue;
            };
            for text in &list {
                for path in problems.take(new_files(text, &mut known, tree)).unwrap_or_default() {
                    let absolute = tree.root.join(&path);
                    tree.trace.files.insert(absolute.clone());
                    let added = document.add(&absolute);
                    let added = added.map_err(|problem| Problem { span: Some(text.span.clone()), ..problem });
                    let directory = path.parent().unwrap_or(&path).to_owned();
                    waiting.extend(
                        problems.take(added).map(|()| (Some(document.last()), directory, entry.conditions.clone())),
                    );
                }
            }
        }
        all.append(&mut entries);
    }
    all
}

fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned())
}

/// A glob passes over the files that have been read, such as the one that it stands in.
fn new_files(text: &Text, known: &mut IndexSet<Utf8PathBuf>, tree: &mut Tree<'_>) -> Result<Vec<Utf8PathBuf>, Problem> {
    let pattern = Pattern::new(text, tree)?;
    if tree.track(&pattern.path).is_dir() {
        return Err(Problem::at(
            &text.span,
            format!("`{}` is a directory, and this `include` takes manifests", text.value),
        )
        .help(format!(
            "name a .toml file; directories of headers go under {}",
            syntax_at(&text.span).table("defaults")
        )));
    }
    let mut files = pattern.some_files(text, tree)?;
    files.retain(|path| known.insert(real(&tree.root.join(path))));
    if files.is_empty() && !pattern.is_glob() {
        return Err(Problem::at(&text.span, format!("`{}` is part of the manifest already", pattern.path))
            .help("include each file once"));
    }
    Ok(files)
}

/// A path that starts with a variable means the same in every file.
fn rebase(entry: &mut Entry<'_>, directory: &Utf8Path, tree: &Tree<'_>) {
    let rebased = |text: &str| {
        let stays = text.is_empty() || text.starts_with("{{") || clean_path(text).has_root();
        if stays { text.to_owned() } else { format!("{directory}/{text}") }
    };
    // With no slash, these match a file's name.
    let is_path = |text: &str| text.contains(['/', '\\']);
    if let [_, _, key, pattern, ..] = &mut entry.path[..]
        && key.value == "file"
        && is_path(&pattern.value)
    {
        pattern.value = rebased(&pattern.value);
    }
    // Any other header is sought along the include path.
    let is_beside = |text: &str| tree.track(&directory.join(clean_path(text))).is_file();
    let applies: &dyn Fn(&str) -> bool =
        match (entry.path[0].value.as_str(), entry.path[entry.path.len() - 1].value.as_str()) {
            ("install" | "variables" | "options", _) => return,
            _ if crate::matrix::is_axis(entry) => return,
            (_, "pch") => &is_beside,
            (_, "sources" | "exclude" | "include" | "headers" | "root" | "inputs" | "templates") => &|_| true,
            (_, "libs") => &is_library_path,
            (_, "buckets") => &is_path,
            _ => return,
        };
    for value in strings(&mut entry.value) {
        if let DeValue::String(text) = value.get_mut()
            && applies(text)
        {
            *text = rebased(text).into();
        }
    }
}
