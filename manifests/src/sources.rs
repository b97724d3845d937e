//! Finds a target's source files and their languages.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};
use indexmap::IndexMap;
use walkdir::WalkDir;

use crate::limits;
use crate::problem::{Problem, Problems, nearest};
use crate::project::{Language, Source};
use crate::table::Table;
use crate::value::Text;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const HEADERS: [&str; 10] = ["h", "hh", "hpp", "hxx", "h++", "cuh", "inc", "inl", "ipp", "tcc"];

/// The table's `sources` less its `exclude`: in the order of the patterns, and sorted within one.
pub(crate) fn find(table: &Table, defaults: &Table, root: &Utf8Path, problems: &mut Problems) -> Vec<Source> {
    let chosen = table.text("language").or(defaults.text("language")).map(|text| match text.value.as_str() {
        "c" => Language::C,
        "sycl" => Language::Sycl,
        "cuda" => Language::Cuda,
        "hip" => Language::Hip,
        _ => Language::Cxx,
    });
    let mut found = IndexMap::new();
    for text in table.list("sources") {
        if problems.is_full() {
            break;
        }
        found.extend(problems.take(matches_of(text, chosen, root)).unwrap_or_default());
    }
    for text in table.list("exclude") {
        let Some(pattern) = problems.take(Pattern::new(text, root)) else { continue };
        let before = found.len();
        found.retain(|path: &Utf8PathBuf, _| !path.ancestors().any(|path| pattern.matches(path)));
        if found.len() == before && pattern.files(root).is_ok_and(|files| files.is_empty()) {
            let problem = Problem::at(&text.span, format!("`{}` excludes nothing", text.value));
            problems.warn(problem.help(pattern.no_match_help(root)));
        }
    }
    found.into_iter().map(|(path, language)| Source { path, language }).collect()
}

/// The files and folders that an import's `headers` name, or else its `include` folders.
pub(crate) fn headers(table: &Table, root: &Utf8Path, problems: &mut Problems) -> Vec<Utf8PathBuf> {
    if table.list("headers").is_empty() {
        return table.list("public.include").iter().map(|text| clean_path(&text.value)).collect();
    }
    let named = |text: &Text| match Pattern::new(text, root)? {
        pattern if root.join(&pattern.path).is_dir() => Ok(vec![pattern.path]),
        pattern => pattern.some_files(text, root),
    };
    table.list("headers").iter().filter_map(|text| problems.take(named(text))).flatten().collect()
}

fn matches_of(text: &Text, chosen: Option<Language>, root: &Utf8Path) -> Result<Vec<(Utf8PathBuf, Language)>, Problem> {
    let pattern = Pattern::new(text, root)?;
    let files = pattern.some_files(text, root)?;
    // `src/*` should pass over a README, while `k.x` and `*.x` ask for their extension by name.
    let named = pattern.path.extension().is_some_and(|extension| !extension.contains(WILDCARDS));
    let is_header = |path: &Utf8Path| path.extension().is_some_and(|extension| HEADERS.contains(&extension));
    if named && is_header(&pattern.path) {
        return Ok(Vec::new());
    }
    let language = |path: &Utf8Path| match (by_extension(path), chosen) {
        (None, _) if !named => None,
        (Some(Language::C), Some(Language::Sycl | Language::Cuda | Language::Hip)) => Some(Language::C),
        (Some(own @ (Language::Sycl | Language::Cuda)), Some(Language::Sycl | Language::Cuda)) => Some(own),
        (own, chosen) => chosen.or(own),
    };
    let sources: Vec<_> =
        files.into_iter().filter_map(|path| language(&path).map(|language| (path, language))).collect();
    if sources.is_empty() {
        return Err(Problem::at(&text.span, format!("`{}` matches no file in a known language", text.value))
            .help("name the extension and set `language` to \"c\", \"c++\", \"sycl\" or \"cuda\""));
    }
    Ok(sources)
}

fn by_extension(path: &Utf8Path) -> Option<Language> {
    if [".dp.cpp", ".sycl.cpp"].iter().any(|suffix| path.as_str().ends_with(suffix)) {
        return Some(Language::Sycl);
    }
    match path.extension()? {
        "c" => Some(Language::C),
        other => match other.to_ascii_lowercase().as_str() {
            "c" | "cc" | "cpp" | "cxx" | "c++" => Some(Language::Cxx),
            "sycl" => Some(Language::Sycl),
            "cu" => Some(Language::Cuda),
            "hip" => Some(Language::Hip),
            _ => None,
        },
    }
}

/// A path or a glob, relative to the manifest.
pub(crate) struct Pattern {
    path: Utf8PathBuf,
    /// The leading folders that are meant as they are written.
    base: Utf8PathBuf,
    /// What lies under `base`; `None` for a plain path.
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub(crate) fn new(text: &Text, root: &Utf8Path) -> Result<Self, Problem> {
        let path = clean_path(&text.value);
        if text.value.contains(WILDCARDS) {
            limits::check_glob(&text.value, &text.span)?;
        }
        // A file or folder that exists is itself, even if its name holds `[` or `{`.
        let is_literal = |base: &&Utf8Path| !base.as_str().contains(WILDCARDS) || root.join(base).exists();
        let base = path.ancestors().find(is_literal).unwrap_or(Utf8Path::new("")).to_owned();
        let rest = path.strip_prefix(&base).map_or("", Utf8Path::as_str);
        let glob = (!rest.is_empty()).then(|| GlobBuilder::new(rest).literal_separator(true).build()).transpose();
        let glob = glob.map_err(|error| {
            Problem::at(&text.span, format!("`{}` is not a valid glob: {}", text.value, error.kind()))
                .help("a glob may use `*`, `**`, `?`, `[a-z]` and `{one,two}`")
        })?;
        Ok(Self { glob: glob.map(|glob| glob.compile_matcher()), base, path })
    }

    pub(crate) fn matches(&self, path: &Utf8Path) -> bool {
        match &self.glob {
            Some(glob) => path.strip_prefix(&self.base).is_ok_and(|rest| glob.is_match(rest)),
            None => path == self.path,
        }
    }

    fn some_files(&self, text: &Text, root: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Problem> {
        let files = self.files(root).map_err(|message| Problem::at(&text.span, message))?;
        if files.is_empty() {
            return Err(
                Problem::at(&text.span, format!("`{}` matches no file", text.value)).help(self.no_match_help(root))
            );
        }
        Ok(files)
    }

    fn files(&self, root: &Utf8Path) -> Result<Vec<Utf8PathBuf>, String> {
        let base = root.join(&self.base);
        let Some(glob) = &self.glob else { return Ok(base.is_file().then(|| self.path.clone()).into_iter().collect()) };
        let rest = glob.glob().glob();
        let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() + 1 };
        // Editors keep lock and backup files under dotted names, and build directories hold generated sources.
        let wanted = |entry: &walkdir::DirEntry| {
            let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !(hidden || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
        };
        let mut files = Vec::new();
        for entry in WalkDir::new(&base).follow_links(true).max_depth(depth).into_iter().filter_entry(wanted) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_some_and(|io| io.kind() == std::io::ErrorKind::PermissionDenied) => {
                    return Err(format!("cannot search for `{}`: {error}", self.path));
                }
                // A missing folder, a dangling link or a loop of links holds nothing more to find.
                Err(_) => continue,
            };
            let Ok(rest) = entry.path().strip_prefix(&base) else { continue };
            if entry.file_type().is_file() && glob.is_match(rest) {
                let rest =
                    rest.to_str().ok_or_else(|| format!("the name {rest:?} is not UTF-8, so it must be changed"))?;
                files.push(self.base.join(rest.replace(std::path::MAIN_SEPARATOR, "/")));
            }
        }
        files.sort();
        Ok(files)
    }

    fn no_match_help(&self, root: &Utf8Path) -> String {
        let base = root.join(&self.base);
        if !base.is_dir() {
            return missing_path_help(root, &self.path);
        }
        let deep = WalkDir::new(&base).max_depth(3).sort_by_file_name().into_iter().flatten();
        let mut sources = deep.filter_map(|entry| Utf8PathBuf::try_from(entry.into_path()).ok());
        let Some(source) = sources.find(|path| by_extension(path).is_some()) else {
            return format!("{base} holds no source files");
        };
        let stars = if source.parent() == Some(&base) { "*" } else { "**/*" };
        format!("did you mean `{}`?", self.base.join(format!("{stars}.{}", source.extension().unwrap_or("cpp"))))
    }
}

/// Takes either slash, and drops `.` parts. `..` stays, since a link before it changes its meaning.
pub(crate) fn clean_path(text: &str) -> Utf8PathBuf {
    let text = text.replace('\\', "/");
    let path: Utf8PathBuf = Utf8Path::new(&text).components().filter(|part| *part != Utf8Component::CurDir).collect();
    path.as_str().replace('\\', "/").into()
}

/// Respells the first part of `path` that does not exist.
pub(crate) fn missing_path_help(root: &Utf8Path, path: &Utf8Path) -> String {
    let respelled = || {
        let folder = path.ancestors().find(|folder| root.join(folder).is_dir())?;
        let mut rest = path.strip_prefix(folder).ok()?.components();
        let names = root.join(folder).read_dir_utf8().ok()?.flatten().map(|entry| entry.file_name().to_owned());
        let mut names: Vec<String> = names.collect();
        names.sort();
        let near = nearest(rest.next()?.as_str(), names.iter().map(String::as_str))?;
        Some(clean_path(folder.join(near).join(rest.as_path()).as_str()))
    };
    match respelled() {
        Some(path) => format!("did you mean `{path}`?"),
        None => format!("paths are relative to {root}"),
    }
}
