//! Picks a table's entries, and folds them into one value per key: lists append, other values replace.

use indexmap::IndexMap;

use crate::condition::{Scope, Truth, evaluate};
use crate::entries::Entry;
use crate::problem::{Assumption, Problem, Problems, nearest, suggest};
use crate::schema::{self, Schema};
use crate::span::{Span, Text, syntax_at};
use crate::value::{self, Bucket, Checked};
use crate::{limits, standard};

#[derive(Default)]
pub(crate) struct Table {
    values: IndexMap<String, Setting>,
    /// Whether any of its entries applies. A table wholly under false conditions does not exist.
    pub exists: bool,
}

struct Setting {
    value: Checked,
    span: Span,
    /// The condition under which it was last set.
    condition: Option<String>,
}

impl Table {
    /// Reads `entries`, whose first `depth` keys name the table. Entries that do not apply are checked all the same.
    pub(crate) fn read(
        entries: &[&Entry<'_>],
        depth: usize,
        schema: Schema,
        scope: &Scope,
        problems: &mut Problems,
    ) -> Self {
        let mut table = Self::default();
        let (plain, guarded): (Vec<&Entry<'_>>, Vec<_>) = entries.iter().partition(|entry| entry.conditions.is_empty());
        for entry in plain.into_iter().chain(guarded) {
            if problems.is_full() {
                break;
            }
            let applies = applies(entry, scope, problems);
            table.exists |= applies;
            if let Some(Some((key, value))) = problems.take(check(entry, depth, schema))
                && applies
            {
                problems.take(table.set(key, value, entry));
            }
        }
        table
    }

    fn set(&mut self, key: String, value: Checked, entry: &Entry<'_>) -> Result<(), Problem> {
        let span = entry.value.span();
        let conditions: Vec<&str> = entry.conditions.iter().map(|condition| condition.value.as_str()).collect();
        let condition = (!conditions.is_empty()).then(|| conditions.join(" && "));
        let Some(old) = self.values.get_mut(&key) else {
            self.values.insert(key, Setting { value, span, condition });
            return Ok(());
        };
        match (&mut old.value, value, &old.condition) {
            (Checked::List(list), Checked::List(more), _) => list.extend(more),
            (Checked::Buckets(list), Checked::Buckets(more), _) => list.extend(more),
            (Checked::Commands(list), Checked::Commands(more), _) => list.extend(more),
            (Checked::Commands(list), Checked::List(words), _) => {
                if let Some(last) = list.last_mut() {
                    last.extend(words);
                }
            }
            (Checked::List(first), Checked::Commands(more), _) => {
                old.value = Checked::Commands([vec![std::mem::take(first)], more].concat())
            }
            (Checked::Text(old), Checked::Text(new), _) if old.value == new.value => {}
            (Checked::Switch(old), Checked::Switch(new), _) if *old == new => {}
            (_, _, None) if condition.is_none() => {
                return Err(Problem::at(&span, format!("another of the manifest's files sets `{key}` differently"))
                    .help("set it in one file, or rename one of the two tables"));
            }
            (Checked::Text(old), Checked::Text(new), None) if schema::is_standard(&key) => {
                old.value = standard::merge(&old.value, &new.value);
            }
            (_, value, None) => (old.value, old.span) = (value, span),
            (_, _, Some(first)) => {
                let second = condition.unwrap_or_default();
                return Err(Problem::at(
                    &span,
                    format!("`{first}` and `{second}` are both true, and set `{key}` differently"),
                )
                .help(format!("make them exclusive, such as `when.'({second}) && !({first})'.{key}`")));
            }
        }
        old.condition = condition;
        Ok(())
    }

    /// Lays `other` over this table: its lists append, and its other values replace.
    pub(crate) fn overlay(&mut self, other: Self) {
        for (key, setting) in other.values {
            let old = self.values.get_mut(&key).filter(|_| !schema::is_replaced(&key));
            match (old.map(|old| &mut old.value), setting) {
                (Some(Checked::List(list)), Setting { value: Checked::List(more), .. }) => list.extend(more),
                (Some(Checked::Text(old)), Setting { value: Checked::Text(new), .. }) if schema::is_standard(&key) => {
                    old.value = standard::merge(&old.value, &new.value);
                }
                (_, setting) => self.values.extend([(key, setting)]),
            }
        }
    }

    /// With `prefix` before each key.
    pub(crate) fn prefixed(self, prefix: &str) -> Self {
        Self {
            values: self.values.into_iter().map(|(key, value)| (format!("{prefix}.{key}"), value)).collect(),
            ..self
        }
    }

    pub(crate) fn append(&mut self, key: &str, items: Vec<Text>) {
        let Some(span) = items.first().map(|text| text.span.clone()) else { return };
        let setting = Setting { value: Checked::List(items), span, condition: None };
        self.overlay(Self { values: IndexMap::from([(key.to_owned(), setting)]), exists: true });
    }

    pub(crate) fn insert(&mut self, key: &str, value: Checked, span: &Span) {
        self.values.insert(key.to_owned(), Setting { value, span: span.clone(), condition: None });
        self.exists = true;
    }

    /// Each with the place of its value.
    pub(crate) fn keys(&self) -> impl Iterator<Item = (&str, &Span)> {
        self.values.iter().map(|(key, setting)| (key.as_str(), &setting.span))
    }

    /// Takes items out of a list.
    pub(crate) fn extract(&mut self, key: &str, is_wanted: impl FnMut(&mut Text) -> bool) -> Vec<Text> {
        match self.values.get_mut(key) {
            Some(Setting { value: Checked::List(list), .. }) => list.extract_if(.., is_wanted).collect(),
            _ => Vec::new(),
        }
    }

    /// All its texts, also those in lists and commands.
    pub(crate) fn items(&self) -> impl Iterator<Item = &Text> {
        self.values.keys().flat_map(|key| self.text(key).into_iter().chain(self.commands(key).iter().flatten()))
    }

    /// A plain list is one command.
    pub(crate) fn commands(&self, key: &str) -> &[Vec<Text>] {
        match self.get(key) {
            Some(Checked::List(words)) => std::slice::from_ref(words),
            Some(Checked::Commands(commands)) => commands,
            _ => &[],
        }
    }

    /// Of all its lists.
    pub(crate) fn items_mut(&mut self) -> impl Iterator<Item = &mut Text> {
        self.values.values_mut().flat_map(|setting| match &mut setting.value {
            Checked::List(list) => &mut list[..],
            _ => &mut [],
        })
    }

    /// Moves `keys` under `public`.
    pub(crate) fn make_public(&mut self, keys: &[&str]) {
        for key in keys {
            let setting = self.values.swap_remove(*key);
            self.values.extend(setting.map(|setting| (format!("public.{key}"), setting)));
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Checked> {
        self.values.get(key).map(|setting| &setting.value)
    }

    pub(crate) fn span(&self, key: &str) -> Option<&Span> {
        self.values.get(key).map(|setting| &setting.span)
    }

    pub(crate) fn text(&self, key: &str) -> Option<&Text> {
        if let Checked::Text(text) = self.get(key)? { Some(text) } else { None }
    }

    pub(crate) fn switch(&self, key: &str) -> Option<bool> {
        if let Checked::Switch(value) = self.get(key)? { Some(*value) } else { None }
    }

    pub(crate) fn list(&self, key: &str) -> &[Text] {
        if let Some(Checked::List(list)) = self.get(key) { list } else { &[] }
    }

    /// The memory that a copy of the lists takes, of those whose keys start so.
    pub(crate) fn weight(&self, prefix: &str) -> usize {
        limits::weight(self.values.keys().filter(|key| key.starts_with(prefix)).flat_map(|key| self.list(key)))
    }

    pub(crate) fn buckets(&self) -> &[Bucket] {
        if let Some(Checked::Buckets(list)) = self.get("buckets") { list } else { &[] }
    }
}

/// The entries of one top-level table.
pub(crate) fn under<'a, 'b>(entries: &'a [Entry<'b>], section: &str) -> Vec<&'a Entry<'b>> {
    entries.iter().filter(|entry| entry.path[0].value == section).collect()
}

/// Groups the entries of `[SECTION.NAME]` tables by name.
pub(crate) fn group<'a, 'b>(
    entries: &'a [Entry<'b>],
    section: &str,
    problems: &mut Problems,
) -> Vec<(&'a Text, Vec<&'a Entry<'b>>)> {
    let mut groups: IndexMap<&str, (&Text, Vec<&Entry<'_>>)> = IndexMap::new();
    for entry in under(entries, section) {
        let section = &entry.path[0];
        let is_table = entry.value.get_ref().is_table();
        match &entry.path[1..] {
            [] if is_table => {}
            [name] if is_table || matches!(section.value.as_str(), "options" | "variables") => {
                groups.entry(&name.value).or_insert((name, Vec::new())).1.push(entry);
            }
            [] | [_] => problems.error(
                Problem::at(&section.span, format!("`{}` needs a name", section.value))
                    .help(help(&format!("{}.NAME", section.value), &section.span)),
            ),
            [name, ..] => groups.entry(&name.value).or_insert((name, Vec::new())).1.push(entry),
        }
    }
    groups.into_values().collect()
}

/// Whether all the entry's conditions hold.
pub(crate) fn applies(entry: &Entry<'_>, scope: &Scope, problems: &mut Problems) -> bool {
    let mut truth = Truth::certain(true);
    let mut doubtful = None;
    for condition in &entry.conditions {
        let own = problems.take(evaluate(condition, scope)).unwrap_or(Truth::certain(false));
        doubtful = doubtful.or(own.assumes.map(|_| &condition.span));
        truth = truth.and(own);
    }
    if let Some((name, span)) = truth.assumes.zip(doubtful) {
        problems.assume(assumption(name, span, entry));
    }
    truth.holds
}

/// That the entry's condition at `span` rests on the fact `name`.
fn assumption(name: &str, span: &Span, entry: &Entry<'_>) -> Assumption {
    let tool = name.split('.').next().unwrap_or(name);
    let section = entry.path[0].value.as_str();
    // A key such as `cuda.flags` serves only compiles that fail without the tool. An option's default cannot be
    // guarded by another option, so it must do without.
    let group = entry.path.len().checked_sub(2).map(|index| entry.path[index].value.as_str());
    let is_named_so = entry.path.len() == 3 && !matches!(section, "defaults");
    let is_for_tool = group == Some(tool) && !is_named_so;
    Assumption {
        name: name.to_owned(),
        span: span.clone(),
        is_risky: !is_for_tool && section != "options",
        import: entry.path.get(1).filter(|_| section == "import").map(|name| name.value.clone()),
    }
}

/// How to write the table `name`.
fn help(name: &str, span: &Span) -> String {
    let syntax = syntax_at(span);
    format!("write {}{}", syntax.table(name), syntax.choose(", with its keys on the lines below", " and set its keys"))
}

/// The entry's key and value, or `None` for an empty table.
fn check(entry: &Entry<'_>, depth: usize, schema: Schema) -> Result<Option<(String, Checked)>, Problem> {
    let dotted = |parts: &[Text]| parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
    let (table, parts) = entry.path.split_at(depth);
    let (table, key) = (dotted(table), dotted(parts));
    if let Some(kind) = schema::type_of(schema, &key) {
        return Ok(Some((key.clone(), value::check(if key.is_empty() { &table } else { &key }, kind, &entry.value)?)));
    }
    let keys: Vec<String> = schema::keys(schema).map(|(key, _)| key).collect();
    if key.is_empty() || keys.iter().any(|known| known.starts_with(&format!("{key}."))) {
        let name = dotted(&entry.path);
        return match entry.value.get_ref().is_table() {
            true => Ok(None),
            false => Err(Problem::at(&entry.value.span(), format!("`{name}` must be a table"))
                .help(help(&name, &entry.value.span()))),
        };
    }
    let span = &parts[parts.len() - 1].span;
    let syntax = syntax_at(span);
    let outer = keys.iter().find(|known| key.starts_with(&format!("{known}.")));
    if let Some(outer) = outer.or((keys == [""]).then_some(&entry.path[depth.saturating_sub(1)].value)) {
        return Err(Problem::at(span, format!("`{outer}` takes a value or a list, not a table")).help(format!(
            "write {}; for a condition, write {}",
            syntax.key(outer, "…"),
            syntax.key(&format!("when.CONDITION.{outer}"), "…")
        )));
    }
    let known = || keys.iter().map(String::as_str);
    let synonym = schema::SYNONYMS.iter().find(|(other, ours)| *other == key && known().any(|known| known == *ours));
    let help = match synonym {
        Some((_, ours)) => format!("did you mean `{ours}`?"),
        None if depth > 0 && schema::type_of(schema::LIBRARY, &key).is_some() => {
            format!("`{key}` belongs in a {} table", syntax.table("library.NAME"))
        }
        None if depth > 0 && parts[0].value == "matrix" => {
            let kind = syntax.key("kind", "\"object\"");
            format!(
                "`matrix` belongs to a library or an executable; for some sources only, give them a library of {kind}"
            )
        }
        None if nearest(&parts[0].value, ["when"]).is_some() => "did you mean `when`?".to_owned(),
        None if depth == 2
            && schema::type_of(schema, &dotted(&parts[1..])).is_some()
            && nearest(&key, known()).is_none() =>
        {
            format!("for a condition, write `when.{key}`; a name that holds a dot needs quotes")
        }
        None => suggest(&key, known()),
    };
    let table = if depth == 0 { "a toolchain file".to_owned() } else { syntax.table(&table) };
    Err(Problem::at(span, format!("{table} has no key `{key}`")).help(help))
}
