//! The tree of keys that a description has set, and the call behind each.

use std::panic::Location;

use indexmap::IndexMap;

pub(super) type Call = &'static Location<'static>;

/// What a key can be set to.
#[derive(Clone, Debug)]
pub enum Data {
    Text(String),
    Switch(bool),
    Number(i128),
    List(Vec<Data>),
    Table(Vec<(String, Data)>),
    /// Why it cannot be used. Building reports that, so that describing never fails.
    Invalid(String),
}

#[derive(Clone, Debug)]
pub struct Keys {
    pub(super) call: Call,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Text(String),
    /// A switch or a number.
    Bare(String),
    List(Vec<Keys>),
    Table(IndexMap<String, Keys>),
    Invalid(String),
}

impl Keys {
    #[track_caller]
    pub fn empty() -> Self {
        Self { call: Location::caller(), content: Content::Table(IndexMap::new()) }
    }

    fn of(value: Data, call: Call) -> Self {
        let content = match value {
            Data::Text(text) => Content::Text(text),
            Data::Switch(switch) => Content::Bare(switch.to_string()),
            Data::Number(number) => Content::Bare(number.to_string()),
            Data::Invalid(reason) => Content::Invalid(reason),
            Data::List(items) => Content::List(items.into_iter().map(|item| Self::of(item, call)).collect()),
            Data::Table(entries) => {
                let mut table = Self { call, content: Content::Table(IndexMap::new()) };
                for (key, value) in entries {
                    table.set_from(&key, value, call);
                }
                return table;
            }
        };
        Self { call, content }
    }

    #[track_caller]
    pub fn set(&mut self, key: &str, value: Data) {
        self.set_from(key, value, Location::caller());
    }

    fn set_from(&mut self, key: &str, value: Data, call: Call) {
        let (parts, value) = match split(key) {
            Some(parts) => (parts, value),
            None => {
                let reason = format!("`{key}` is not a key: join names with dots, and quote any that has other marks");
                (vec![key], Data::Invalid(reason))
            }
        };
        self.put(&parts, Self::of(value, call));
    }

    /// Forgets a key whose single values are no items of its list.
    pub fn unset_single(&mut self, key: &str) {
        if let Content::Table(table) = &mut self.content {
            table.retain(|name, keys| name != key || matches!(keys.content, Content::List(_)));
        }
    }

    pub fn unset(&mut self, key: &str) {
        if let Content::Table(table) = &mut self.content {
            table.shift_remove(key);
        }
    }

    pub fn adopt(&mut self, section: &str, name: String, keys: Self) {
        self.put(&[section, &name], keys);
    }

    #[track_caller]
    pub fn guard(&mut self, condition: &str, keys: Self) {
        self.put(&["when", condition], Self { call: Location::caller(), ..keys });
    }

    fn put(&mut self, parts: &[&str], keys: Self) {
        let wrap = |inner: Self, part: &&str| Self {
            call: inner.call,
            content: Content::Table(IndexMap::from([((*part).to_owned(), inner)])),
        };
        self.merge(parts.iter().rev().fold(keys, wrap));
    }

    fn merge(&mut self, new: Self) {
        match (&mut self.content, new.content) {
            (Content::Invalid(_), _) => {}
            (Content::Table(table), Content::Table(more)) => {
                for (name, keys) in more {
                    match table.get_mut(&name) {
                        Some(old) => old.merge(keys),
                        None => _ = table.insert(name, keys),
                    }
                }
            }
            (Content::List(items), Content::List(more)) => items.extend(more),
            (Content::List(items), content @ (Content::Text(_) | Content::Bare(_))) => {
                items.push(Self { call: new.call, content })
            }
            (Content::Text(_) | Content::Bare(_), Content::List(more)) => {
                self.content = Content::List([self.clone()].into_iter().chain(more).collect());
            }
            (Content::Text(_) | Content::Bare(_), content @ (Content::Text(_) | Content::Bare(_)))
            | (_, content @ Content::Invalid(_)) => {
                *self = Self { call: new.call, content };
            }
            _ => {
                let reason =
                    format!("this key cannot both hold keys and have a value; the other call is at {}", self.call);
                *self = Self { call: new.call, content: Content::Invalid(reason) };
            }
        }
    }

    pub(super) fn first_under(&self, section: &str) -> Option<&str> {
        let Content::Table(table) = &self.content else { return None };
        let Content::Table(named) = &table.get(section)?.content else { return None };
        named.keys().next().map(String::as_str)
    }
}

/// The parts of a dotted key. A part in quotes is taken as it stands.
fn split(key: &str) -> Option<Vec<&str>> {
    let (mut parts, mut rest) = (Vec::new(), key);
    loop {
        let part;
        (part, rest) = match rest.chars().next()? {
            quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
            '.' => return None,
            _ => rest.split_at(rest.find('.').unwrap_or(rest.len())),
        };
        parts.push(part);
        if rest.is_empty() {
            return Some(parts);
        }
        rest = rest.strip_prefix('.')?;
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn keys_are_split_at_dots_outside_quotes() {
        assert_eq!(split("cuda.archs").unwrap(), ["cuda", "archs"]);
        assert_eq!(split(r#"when.'v == "1.2"'.kind"#).unwrap(), ["when", r#"v == "1.2""#, "kind"]);
        assert_eq!(split(r#"library."é.x""#).unwrap(), ["library", "é.x"]);
        for bad in ["", ".a", "a.", "a..b", "'a", "'a'b"] {
            assert_eq!(split(bad), None, "{bad}");
        }
    }
}
