//! Lays the drafts for several platforms over each other, so that `when` stands only where they differ.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::settings::{Entry, lines};

/// The entries of each table, by a heading such as `library.core`.
pub(super) type Sections = IndexMap<String, Vec<Entry>>;

/// By the set of platforms, with a bit for each of Linux, mingw and MSVC.
const CONDITIONS: [&str; 8] =
    ["", "when.linux.", "when.mingw.", "when.'!msvc'.", "when.msvc.", "when.'!mingw'.", "when.windows.", ""];

/// `drafts` is one, or those for Linux, mingw and MSVC.
pub(super) fn text(drafts: &[&Sections]) -> String {
    let mut headings: Vec<&String> =
        IndexSet::<_>::from_iter(drafts.iter().flat_map(|it| it.keys())).into_iter().collect();
    let order = ["variables", "defaults", "generate", "library executable", "test"];
    headings.sort_by_key(|heading| {
        order.iter().position(|kind| kind.contains(heading.split('.').next().unwrap_or_default()))
    });
    let mut text = String::new();
    for heading in headings {
        let is_always_there = !heading.contains('.');
        let tables =
            drafts.iter().map(|draft| draft.get(heading).map(Vec::as_slice).or(is_always_there.then_some(&[])));
        let tables: Vec<Option<&[Entry]>> = tables.collect();
        let everywhere = platforms(tables.iter().map(Option::is_some));
        let condition = |set: usize, all: usize| if set == all { "" } else { CONDITIONS[set] };
        let _ = write!(text, "\n[{}{heading}]\n", condition(everywhere, (1 << drafts.len()) - 1));
        let mut groups = grouped(&tables, everywhere);
        groups.sort_by_key(|&set, _| set != everywhere);
        for (set, entries) in groups {
            text += &lines(condition(set, everywhere), &entries);
        }
    }
    text
}

fn platforms(members: impl Iterator<Item = bool>) -> usize {
    members.enumerate().map(|(index, is_in)| usize::from(is_in) << index).sum()
}

/// One table's entries, by the set of platforms that has them.
fn grouped(tables: &[Option<&[Entry]>], everywhere: usize) -> IndexMap<usize, Vec<Entry>> {
    let mut groups = IndexMap::<usize, Vec<Entry>>::new();
    let keys: IndexSet<&String> = tables.iter().flatten().flat_map(|table| *table).map(|entry| &entry.key).collect();
    for key in keys {
        let own =
            |table: &Option<&[Entry]>| table.map(|it| it.iter().filter(|entry| entry.key == *key).cloned().collect());
        let lists: Vec<Option<Vec<Entry>>> = tables.iter().map(own).collect();
        let present = || lists.iter().flatten();
        if !key.ends_with("include") && key != "command" {
            for entry in present().flatten().collect::<IndexSet<_>>() {
                let set = platforms(lists.iter().map(|list| list.as_ref().is_some_and(|list| list.contains(entry))));
                groups.entry(set).or_default().push(entry.clone());
            }
            continue;
        }
        // Their order counts, and what is under a condition comes last.
        let first = present().next().map_or(&[][..], Vec::as_slice);
        let shared = (0..first.len()).take_while(|&at| present().all(|list| list.get(at) == Some(&first[at]))).count();
        groups.entry(everywhere).or_default().extend_from_slice(&first[..shared]);
        for rest in present().map(|list| &list[shared..]).collect::<IndexSet<_>>() {
            let set = platforms(lists.iter().map(|list| list.as_ref().is_some_and(|list| list[shared..] == *rest)));
            groups.entry(set).or_default().extend_from_slice(rest);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_conditional() {
        let draft = |tables: &[(&str, &str)]| -> Sections {
            let entry = |pair: &str| pair.split_once('=').map(|(key, word)| Entry::new(key, word));
            tables
                .iter()
                .map(|(name, pairs)| (name.to_string(), pairs.split(' ').filter_map(entry).collect()))
                .collect()
        };
        let linux =
            draft(&[("library.a", "sources=unix.c sources=a.c include=x include=y"), ("executable.b", "deps=a")]);
        let windows = draft(&[("library.a", "sources=a.c sources=win.c include=x include=w include=y")]);
        let expected = "
[library.a]
sources = [\"a.c\"]
include = [\"x\"]
when.linux.sources = [\"unix.c\"]
when.linux.include = [\"y\"]
when.windows.sources = [\"win.c\"]
when.windows.include = [\"w\", \"y\"]

[when.linux.executable.b]
deps = [\"a\"]
";
        assert_eq!(text(&[&linux, &windows, &windows]), expected);
    }
}
