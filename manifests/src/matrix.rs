//! `matrix`: a target's table is read once for each combination of its defines.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::condition::{self, Scope, Variable};
use crate::entries::Entry;
use crate::limits;
use crate::problem::{Problem, Problems};
use crate::project::Combination;
use crate::schema::{self, Type};
use crate::span::Text;
use crate::table::{self, Table};
use crate::value::{self, Checked, is_macro_name};

#[derive(Default)]
pub(crate) struct Matrix {
    axes: IndexMap<String, Axis>,
}

/// One key of `matrix`.
struct Axis {
    name: Text,
    /// Empty if it is only given under false conditions.
    values: IndexSet<String>,
    /// All that it could hold, or `None` if options have a say in that.
    choices: Option<IndexSet<String>>,
}

pub(crate) fn is_axis(entry: &Entry<'_>) -> bool {
    entry.path.len() > 3 && entry.path[2].value == "matrix"
}

impl Matrix {
    pub(crate) fn read(entries: &[&Entry<'_>], scope: &Scope, problems: &mut Problems) -> Self {
        let mut axes = IndexMap::<String, Axis>::new();
        let mut given = IndexSet::new();
        for entry in entries {
            let name = &entry.path[3];
            let applies = table::applies(entry, scope, problems);
            let Some(values) = problems.take(values_of(entry, scope)) else { continue };
            let axis = axes.entry(name.value.clone()).or_insert_with(|| Axis {
                name: name.clone(),
                values: IndexSet::new(),
                choices: Some(IndexSet::new()),
            });
            match &mut axis.choices {
                Some(choices) if !entry.has_variables => choices.extend(values.iter().cloned()),
                choices => *choices = None,
            }
            if applies {
                given.insert(&name.value);
                axis.values.extend(values);
            }
        }
        for Axis { name, .. } in given.into_iter().map(|name| &axes[name]).filter(|axis| axis.values.is_empty()) {
            let problem =
                Problem::at(&name.span, format!("`{}` has no value, so nothing would be compiled", name.value));
            problems.error(problem.help("give it at least one"));
        }
        Self { axes }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.axes.is_empty()
    }

    fn in_use(&self) -> impl Iterator<Item = &Axis> {
        self.axes.values().filter(|axis| !axis.values.is_empty())
    }

    /// Empty if no axis is in use. The last axis changes fastest.
    pub(crate) fn combinations(&self) -> Result<Vec<Arc<Combination>>, Problem> {
        let Some(first) = self.in_use().next() else { return Ok(Vec::new()) };
        let count = self.in_use().fold(1_u128, |count, axis| count.saturating_mul(axis.values.len() as u128));
        limits::check_combinations(count, &first.name.span)?;
        let combination = |index: usize| {
            let mut period = count as usize;
            let value = |axis: &Axis| {
                period /= axis.values.len();
                (axis.name.value.clone(), axis.values[index / period % axis.values.len()].clone())
            };
            Arc::new(Combination { index, values: self.in_use().map(value).collect() })
        };
        Ok((0..count as usize).map(combination).collect())
    }

    /// Gives the axes the values of `combination`. Those that it lacks equal nothing.
    pub(crate) fn enter(&self, combination: Option<&Combination>, scope: &mut Scope) {
        for (name, axis) in &self.axes {
            let value = combination.and_then(|combination| combination.value(name)).unwrap_or("").to_owned();
            if let Some(Variable::Text { value: old, .. }) = scope.get_mut(name) {
                *old = value;
            } else {
                let choices = axis.choices.iter().flatten().cloned().collect();
                scope.insert(name.clone(), Variable::Text { value, choices });
            }
        }
    }

    /// The first axis that the entry's conditions test.
    pub(crate) fn tested_by<'a>(&self, entry: &'a Entry<'_>) -> Option<(&'a str, &'a Text)> {
        entry.conditions.iter().find_map(|condition| {
            condition::words(&condition.value).find(|word| self.axes.contains_key(*word)).map(|word| (word, condition))
        })
    }

    /// A key that is not about one compile cannot differ between combinations.
    pub(crate) fn check_use(&self, entry: &Entry<'_>) -> Result<(), Problem> {
        let key = entry.path[2..].iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
        let is_per_source = schema::type_of(schema::FILE, &key).is_some()
            || ["sources", "exclude", "pch", "deps"].contains(&key.as_str());
        if is_per_source || schema::type_of(schema::LIBRARY, &key).is_none() {
            return Ok(());
        }
        let refuse = |axis: &str, span| {
            Err(Problem::at(span, format!("`{key}` is for the whole target, so it cannot depend on `{axis}`"))
                .help("give that combination a library of its own"))
        };
        if let Some((axis, condition)) = self.tested_by(entry) {
            return refuse(axis, &condition.span);
        }
        let mut value = entry.value.clone();
        let texts = crate::entries::strings(&mut value);
        let texts: Vec<&str> = texts.iter().filter_map(|text| text.get_ref().as_str()).collect();
        let is_named = |axis: &&String| texts.iter().any(|text| text.contains(&format!("{{{{{axis}}}}}")));
        match self.axes.keys().find(is_named) {
            Some(axis) if key != "each" && key != "output" => refuse(axis, &entry.value.span()),
            _ => Ok(()),
        }
    }

    /// Adds the combination's defines.
    pub(crate) fn define(&self, combination: &Combination, table: &mut Table) {
        let define = |(name, value): &(String, String)| Text {
            value: format!("{name}={value}"),
            span: self.axes[name].name.span.clone(),
        };
        table.append("defines", combination.values.iter().map(define).collect());
    }
}

impl Combination {
    pub(crate) fn value(&self, axis: &str) -> Option<&str> {
        self.values.iter().find(|(name, _)| name == axis).map(|(_, value)| value.as_str())
    }

    /// Puts each value where `text` has `{{AXIS}}`.
    pub(crate) fn fill(&self, text: &mut String) {
        if text.contains("{{") {
            for (name, value) in &self.values {
                *text = text.replace(&format!("{{{{{name}}}}}"), value);
            }
        }
    }
}

fn values_of(entry: &Entry<'_>, scope: &Scope) -> Result<Vec<String>, Problem> {
    let Text { value: name, span } = &entry.path[3];
    if !is_macro_name(name) {
        return Err(Problem::at(span, format!("`{name}` cannot name a macro")).help("use letters, digits and `_`"));
    }
    if scope.contains_key(name) || ["stem", "dir", "ext", "name"].contains(&name.as_str()) {
        return Err(Problem::at(span, format!("`{name}` already has a meaning, so it cannot be a key of `matrix`"))
            .help("rename one"));
    }
    match value::check(name, Type::Axis, &entry.value)? {
        Checked::List(list) if entry.path.len() == 4 => Ok(value::values(&list)),
        _ => Err(Problem::at(span, format!("`{name}` takes a list, not a table")).help(value::matrix_help(span))),
    }
}
