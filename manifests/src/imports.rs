//! `[import.NAME]`: what to look for, and the place of what was found.

use camino::{Utf8Path, Utf8PathBuf};

use crate::problem::{Problem, Spanned};
use crate::sections::Declaration;
use crate::tree::Tree;
use crate::value::{Text, values};

/// A prebuilt library that has yet to be found.
#[derive(Clone, Debug)]
pub struct Import {
    pub(crate) declaration: usize,
    pub name: Spanned<String>,
    /// Whether anything that is to be built depends on it.
    pub reached: bool,
    pub toolkit: Option<String>,
    /// Absolute.
    pub root: Option<Utf8PathBuf>,
    /// Names and absolute paths. `None` leaves it to the toolkit.
    pub libraries: Option<Vec<String>>,
    /// For pkg-config.
    pub packages: Vec<String>,
    /// The oldest that will do.
    pub version: Option<String>,
    pub prefer_static: bool,
    pub bundle: Option<bool>,
}

impl Import {
    /// Whether its root or one of its libraries is under `folder`.
    pub fn lies_in(&self, folder: &Utf8Path) -> bool {
        let libraries = self.libraries.iter().flatten().map(Utf8Path::new);
        libraries.chain(self.root.as_deref()).any(|path| path.starts_with(folder))
    }
}

/// What the dependents of an import compile with, beside what its table says.
#[derive(Clone, Debug, Default)]
pub struct Supplied {
    pub include: Vec<Utf8PathBuf>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    /// Empty if it is not known.
    pub version: String,
    pub root: Utf8PathBuf,
}

/// Whether an item of `libs` is a file, and not a name such as `python3.11`.
pub(crate) fn is_library_path(text: &str) -> bool {
    text.contains(['/', '\\'])
        || text.contains(".so.")
        || [".so", ".a", ".lib", ".dll"].iter().any(|end| text.ends_with(end))
}

pub(crate) fn read(index: usize, declaration: &Declaration, tree: &Tree<'_>) -> Result<Import, Problem> {
    let Declaration { name, table, .. } = declaration;
    let text = |key| table.text(key).map(|text| text.value.clone()).filter(|text| !text.is_empty());
    let (toolkit, packages) = (text("toolkit"), values(table.list("pkg-config")));
    if let (Some(_), Some(span)) = (&toolkit, table.span("pkg-config")) {
        return Err(Problem::at(span, "an import cannot have both `toolkit` and `pkg-config`")
            .help("make two imports, and name one in the other's `deps`"));
    }
    if let Some(Text { value, span }) = table.text("version") {
        if toolkit.is_none() && packages.is_empty() {
            return Err(Problem::at(
                span,
                "only a toolkit or a package of pkg-config has a version that can be checked",
            )
            .help("remove `version`"));
        } else if !value.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(Problem::at(span, format!("`{value}` is not a version"))
                .help("write the oldest that will do, such as \"6.2\""));
        }
    }
    let absolute = |path: &str| tree.root.join(tree.path(path));
    let library = |Text { value, span }: &Text| match value.strip_prefix("-l") {
        Some(name) => Err(Problem::at(span, "`libs` takes names and paths").help(format!("write `\"{name}\"`"))),
        None if value.is_empty() => Err(Problem::at(span, "a library needs a name").help("remove it")),
        None if is_library_path(value) => Ok(absolute(value).into_string()),
        None => Ok(value.clone()),
    };
    Ok(Import {
        declaration: index,
        name: name.clone(),
        reached: declaration.reached,
        toolkit,
        root: text("root").as_deref().map(absolute),
        libraries: table.get("libs").map(|_| table.list("libs").iter().map(library).collect()).transpose()?,
        packages,
        version: text("version"),
        prefer_static: table.switch("static") == Some(true),
        bundle: table.switch("bundle"),
    })
}

pub(crate) fn supply(declaration: &mut Declaration, supplied: Supplied) {
    let Supplied { include, defines, flags, version, root } = supplied;
    let number = |index| version.split('.').nth(index).filter(|number| !number.is_empty()).unwrap_or("0");
    let variables = [
        ("{{toolkit.version}}", version.as_str()),
        ("{{toolkit.major}}", number(0)),
        ("{{toolkit.minor}}", number(1)),
        ("{{toolkit.patch}}", number(2)),
        ("{{toolkit.root}}", root.as_str()),
    ];
    for text in declaration.table.items_mut() {
        variables.iter().for_each(|(name, value)| text.value = text.value.replace(name, value));
    }
    let include = include.into_iter().map(Utf8PathBuf::into_string).collect();
    for (key, items) in [("public.include", include), ("public.defines", defines), ("public.flags", flags)] {
        let placed = items.into_iter().map(|value| Text { value, span: declaration.name.span.clone() });
        declaration.table.append(key, placed.collect());
    }
}
