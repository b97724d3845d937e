//! `[import.NAME]`: what to look for, and the place of what was found.

use camino::{Utf8Path, Utf8PathBuf};

use crate::declaration::Declaration;
use crate::problem::Problem;
use crate::schema::{self, Type};
use crate::span::{Span, Spanned, Text, syntax_at};
use crate::table::Table;
use crate::tree::Tree;
use crate::value::{Checked, values};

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
    /// The place of a `root` that came out empty, as from an option that was not set.
    pub empty_root: Option<Span>,
    /// Names and absolute paths. `None` leaves it to the toolkit.
    pub libraries: Option<Vec<String>>,
    /// For pkg-config.
    pub packages: Vec<String>,
    pub cmake: Option<CmakePackage>,
    /// The oldest that will do.
    pub version: Option<String>,
    pub prefer_static: bool,
    pub bundle: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct CmakePackage {
    pub name: String,
    pub targets: Vec<String>,
    pub components: Vec<String>,
}

impl Import {
    /// Whether its root or one of its libraries is under `directory`.
    pub fn lies_in(&self, directory: &Utf8Path) -> bool {
        let libraries = self.libraries.iter().flatten().map(Utf8Path::new);
        libraries.chain(self.root.as_deref()).any(|path| path.starts_with(directory))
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
    /// Keys of `[defaults]` with their values, laid under the manifest's own for each target that uses the import.
    /// `std` is a least standard.
    pub defaults: Vec<(&'static str, Vec<String>)>,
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
    let mut finders = ["toolkit", "pkg-config", "cmake"].into_iter().filter_map(|key| Some((key, table.span(key)?)));
    let first = finders.next();
    if let Some(((first, _), (second, span))) = first.zip(finders.next()) {
        return Err(Problem::at(span, format!("an import cannot have both `{first}` and `{second}`"))
            .help("make two imports, and name one in the other's `deps`"));
    }
    let cmake = cmake_package(table)?;
    if let Some(Text { value, span }) = table.text("version") {
        if first.is_none() {
            return Err(Problem::at(span, "only a toolkit or a package has a version that can be checked")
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
        empty_root: table.span("root").filter(|_| text("root").is_none()).cloned(),
        cmake,
        libraries: table.get("libs").map(|_| table.list("libs").iter().map(library).collect()).transpose()?,
        packages,
        version: text("version"),
        prefer_static: table.switch("static") == Some(true),
        bundle: table.switch("bundle"),
    })
}

fn cmake_package(table: &Table) -> Result<Option<CmakePackage>, Problem> {
    let Some(name) = table.text("cmake") else {
        let Some(span) = table.span("targets").or(table.span("components")) else { return Ok(None) };
        return Err(Problem::at(span, "this key is for a CMake package")
            .help(format!("add {}, or name libraries in `libs`", syntax_at(span).key("cmake", "\"NAME\""))));
    };
    let (targets, components) = (table.list("targets"), table.list("components"));
    let is_name = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.+-:".contains(c));
    if let Some(Text { value, span }) =
        [name].into_iter().chain(targets).chain(components).find(|it| !is_name(&it.value))
    {
        return Err(Problem::at(span, format!("`{value}` is not a name that CMake takes"))
            .help("write one name an item, such as `Widget` or `Widget::widget`"));
    }
    Ok(Some(CmakePackage { name: name.value.clone(), targets: values(targets), components: values(components) }))
}

pub(crate) fn supply(declaration: &mut Declaration, supplied: Supplied) {
    let Supplied { include, defines, flags, version, root, defaults } = supplied;
    let number = |index| version.split('.').nth(index).filter(|number| !number.is_empty()).unwrap_or("0");
    let variables = [
        ("{{toolkit.version}}", version.as_str()),
        ("{{toolkit.major}}", number(0)),
        ("{{toolkit.minor}}", number(1)),
        ("{{toolkit.patch}}", number(2)),
        ("{{toolkit.root}}", root.as_str()),
    ];
    for text in declaration.table.items_mut() {
        for (name, value) in variables {
            text.value = text.value.replace(name, value);
        }
    }
    let span = &declaration.name.span;
    let placed = |value: String| Text { value, span: span.clone() };
    for (key, items) in defaults.into_iter().filter(|(_, items)| !items.is_empty()) {
        let value = match schema::type_of(schema::DEFAULTS, key) {
            Some(Type::List | Type::Words) => Checked::List(items.into_iter().map(placed).collect()),
            Some(Type::Switch) => Checked::Switch(items == ["true"]),
            _ => Checked::Text(placed(items.join(" "))),
        };
        declaration.supplied.insert(if key == "std" { "public.std" } else { key }, value, span);
    }
    let include = include.into_iter().map(Utf8PathBuf::into_string).collect();
    for (key, items) in [("public.include", include), ("public.defines", defines), ("public.flags", flags)] {
        declaration.table.append(key, items.into_iter().map(placed).collect());
    }
}
