//! Puts the values of options where the manifest writes `{{NAME}}`.
//!
//! Braces around anything else stay, since `{{1}}` is C++ too.

use toml::de::DeValue;

use crate::condition::Scope;
use crate::entries::{Entry, Value};
use crate::limits::Budget;
use crate::problem::Problems;

pub(crate) fn substitute(entries: &mut [Entry<'_>], scope: &Scope, problems: &mut Problems) {
    let mut budget = Budget::settings();
    let mut values: Vec<&mut Value<'_>> = entries.iter_mut().map(|entry| &mut entry.value).collect();
    while let Some(value) = values.pop() {
        let span = value.span();
        match value.get_mut() {
            DeValue::Array(items) => values.extend(items.iter_mut()),
            DeValue::Table(table) => values.extend(table.iter_mut().map(|(_, value)| value)),
            DeValue::String(text) if text.contains("{{") => {
                let mut pieces = text.split("{{");
                let mut result = pieces.next().unwrap_or("").to_owned();
                for piece in pieces {
                    match piece.split_once("}}").and_then(|(name, rest)| Some((scope.get(name)?.text(), rest))) {
                        Some((value, rest)) if budget.spend(value.len(), &span, problems) => {
                            result.extend([value, rest])
                        }
                        _ => result.extend(["{{", piece]),
                    }
                }
                *text = result.into();
            }
            _ => {}
        }
    }
}
