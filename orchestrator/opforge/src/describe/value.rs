//! What a key can be set to.

use std::path::{Path, PathBuf};

use opforge_manifests::Data;

/// A value for `Project::set` and its like. Text, paths, switches, whole numbers, and arrays and
/// vectors of them convert into one.
#[derive(Clone, Debug)]
pub struct Value(pub(super) Data);

impl Value {
    /// Keys with their values, for a list of tables or to set several keys at once.
    ///
    /// ```
    /// # use opforge::{Build, Library, Project, Value};
    /// # let directory = tempfile::tempdir()?;
    /// # let root = directory.path();
    /// # std::fs::write(root.join("op.c"), "")?;
    /// let layout = Value::table([("values", Value::from(["separate", "merged"])), ("default", "separate".into())]);
    /// let project = Project::new(root).set("options.layout", layout).library(Library::new("ops").sources(["*.c"]));
    /// assert!(Build::of(project.clone()).option("layout", "merged").check().is_ok());
    /// assert!(Build::of(project).option("layout", "other").check().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn table(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Self {
        Self(Data::Table(entries.into_iter().map(|(key, value)| (key.into(), value.into().0)).collect()))
    }

    pub(super) fn texts(items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        items.into_iter().map(|item| Self::from(item.as_ref())).collect()
    }

    pub(super) fn paths(items: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        items.into_iter().map(|item| Self::from(item.as_ref())).collect()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self(Data::Text(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Path> for Value {
    fn from(path: &Path) -> Self {
        let invalid = || Self(Data::Invalid(format!("{path:?} is not UTF-8, so it must be renamed")));
        path.to_str().map_or_else(invalid, Self::from)
    }
}

impl From<PathBuf> for Value {
    fn from(path: PathBuf) -> Self {
        path.as_path().into()
    }
}

impl From<&PathBuf> for Value {
    fn from(path: &PathBuf) -> Self {
        path.as_path().into()
    }
}

impl From<bool> for Value {
    fn from(switch: bool) -> Self {
        Self(Data::Switch(switch))
    }
}

macro_rules! numbers {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Value {
            fn from(value: $kind) -> Self {
                Self(Data::Number(value as i128))
            }
        }
    )*};
}
numbers!(i32, i64, u32, u64, usize);

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(Data::List(items.into_iter().map(|item| item.into().0).collect()))
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}
