//! Makes a pattern from its text, and finds the files that it matches.

use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobMatcher;
use walkdir::WalkDir;

use crate::limits;
use crate::pattern::{Pattern, WILDCARDS, depth};
use crate::problem::Problem;
use crate::project::Language;
use crate::span::Text;
use crate::tree::{Tree, is_passed_over};

impl Pattern {
    pub(crate) fn new(text: &Text, tree: &Tree<'_>) -> Result<Self, Problem> {
        let path = tree.path(&text.value);
        if path.as_str().contains(WILDCARDS) {
            limits::check_glob(path.as_str(), &text.span)?;
        }
        // A file or directory that exists is itself, even if its name holds `[` or `{`.
        let is_literal = |base: &&Utf8Path| !base.as_str().contains(WILDCARDS) || tree.root.join(base).exists();
        let base = path.ancestors().find(is_literal).unwrap_or(Utf8Path::new("")).to_owned();
        let rest = path.strip_prefix(&base).map_or("", Utf8Path::as_str);
        let glob = (!rest.is_empty()).then(|| tree.matcher(rest)).transpose();
        let glob = glob.map_err(|error| {
            Problem::at(&text.span, format!("`{}` is not a valid glob: {}", text.value, error.kind()))
                .help("a glob may use `*`, `**`, `?`, `[a-z]` and `{one,two}`")
        })?;
        Ok(Self { glob, base, path })
    }

    /// At least one, unless a generator has yet to make them.
    pub(crate) fn some_files(&self, text: &Text, tree: &mut Tree<'_>) -> Result<Vec<Utf8PathBuf>, Problem> {
        let files = self.files(tree).map_err(|message| Problem::at(&text.span, message))?;
        if files.is_empty() && tree.unmade(&self.path).is_none() {
            let problem = Problem::at(&text.span, format!("`{}` matches no file", self.path));
            return Err(problem.help(self.no_match_help(tree)));
        }
        Ok(files)
    }

    pub(crate) fn files(&self, tree: &mut Tree<'_>) -> Result<Vec<Utf8PathBuf>, String> {
        let base = tree.root.join(&self.base);
        let mut files = match &self.glob {
            Some(glob) => self.walk(glob, &base, tree)?,
            None => tree.track(&base).is_file().then(|| self.path.clone()).into_iter().collect(),
        };
        tree.trace.add(base, self);
        let promised = tree.unmade(&self.path).into_iter().flat_map(|unmade| &unmade.promised);
        files.extend(promised.map(|path| tree.path(path.as_str())).filter(|path| self.matches(path)));
        files.sort();
        files.dedup();
        Ok(files)
    }

    fn walk(&self, glob: &GlobMatcher, base: &Utf8Path, tree: &mut Tree<'_>) -> Result<Vec<Utf8PathBuf>, String> {
        let (depth, mut files) = (depth(glob), Vec::new());
        tree.trace.directories.insert(base.to_owned());
        let entries = WalkDir::new(base).follow_links(true).max_depth(depth).into_iter();
        let mut tags = Vec::new();
        let is_walked = |entry: &walkdir::DirEntry| {
            let is_walked = !is_passed_over(entry);
            let is_tagged = !is_walked && !entry.file_name().as_encoded_bytes().starts_with(b".");
            tags.extend(is_tagged.then(|| entry.path().join("CACHEDIR.TAG")));
            is_walked
        };
        for entry in entries.filter_entry(is_walked) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_some_and(|io| io.kind() == std::io::ErrorKind::PermissionDenied) => {
                    return Err(format!("cannot search for `{}`: {error}", self.path));
                }
                // A missing directory, a dangling link or a loop of links holds nothing more to find.
                Err(error) => {
                    tree.trace.others.extend(error.path().and_then(Utf8Path::from_path).map(Utf8Path::to_owned));
                    continue;
                }
            };
            let Ok(rest) = entry.path().strip_prefix(base) else { continue };
            if entry.file_type().is_file() && glob.is_match(rest) {
                let rest =
                    rest.to_str().ok_or_else(|| format!("the name {rest:?} is not UTF-8, so it must be changed"))?;
                let base = self.base.as_str();
                let slash = if base.is_empty() || base.ends_with('/') { "" } else { "/" };
                files.push(format!("{base}{slash}{}", rest.replace(std::path::MAIN_SEPARATOR, "/")).into());
            } else if entry.file_type().is_dir() && (1..depth).contains(&entry.depth()) {
                tree.trace.directories.extend(Utf8PathBuf::try_from(entry.into_path()));
            }
        }
        tree.trace.others.extend(tags.into_iter().filter_map(|tag| tag.try_into().ok()));
        Ok(files)
    }

    pub(crate) fn no_match_help(&self, tree: &Tree<'_>) -> String {
        let base = tree.root.join(&self.base);
        if !base.is_dir() {
            return tree.missing_path_help(&self.path);
        }
        let deep = WalkDir::new(&base).max_depth(3).sort_by_file_name().into_iter().flatten();
        let mut sources = deep.filter_map(|entry| Utf8PathBuf::try_from(entry.into_path()).ok());
        let Some(source) = sources.find(|path| Language::of_file(path).is_some()) else {
            return format!("{base} holds no source files");
        };
        let stars = if source.parent() == Some(&base) { "*" } else { "**/*" };
        format!("did you mean `{}`?", self.base.join(format!("{stars}.{}", source.extension().unwrap_or("cpp"))))
    }
}
