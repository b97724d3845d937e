//! Reads pkg-config's files, with no process.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::Target;

use super::{Locator, Prebuilt, Request, listed, version};
use crate::Error;
use crate::probed_paths::track;

/// Variables can double a text's length on each line.
const LONGEST_VALUE: usize = 1 << 20;

/// A package's name, perhaps with an operator and a version.
type Requirement = (String, Option<(String, String)>);

impl Locator<'_> {
    pub(super) fn packages(&mut self, request: Request<'_>, found: &mut Prebuilt) -> Result<(), Error> {
        let directories = self.package_directories(request.root);
        // Each with who asks for it, and whether its libraries are linked.
        let mut waiting: Vec<_> =
            requirements(&request.packages.join(",")).into_iter().map(|it| (it, None, true)).rev().collect();
        let (mut seen, mut compile, mut linked) = (BTreeSet::new(), Vec::new(), BTreeMap::new());
        while let Some(((name, bound), asker, is_linked)) = waiting.pop() {
            let asker: String = asker.map_or(String::new(), |asker: String| format!(", which `{asker}` requires"));
            let path = self.search(&[format!("{name}.pc")], &directories).ok_or_else(|| {
                let places = if directories.is_empty() {
                    "PKG_CONFIG_PATH, which is empty".to_owned()
                } else {
                    listed(&directories)
                };
                Error::new(
                    format!("found no {name}.pc{asker}: looked in {places}"),
                    "install its development package, or add its directory to PKG_CONFIG_PATH",
                )
            })?;
            let fields = parse(&self.read(&path).unwrap_or_default(), &path);
            let field = |name: &str| fields.get(name).map_or("", String::as_str);
            if let Some((operator, bound)) =
                bound.filter(|(operator, bound)| !satisfies(field("version"), operator, bound))
            {
                let message = format!("{path} has version {}, and not {operator} {bound}{asker}", field("version"));
                return Err(Error::new(
                    message,
                    "install a version that fits, and put its directory first in PKG_CONFIG_PATH",
                ));
            }
            if seen.is_empty() {
                (found.version, found.root) = (field("version").to_owned(), field("$prefix").into());
            }
            if !seen.insert((name.clone(), is_linked)) {
                continue;
            }
            let words = |name: &str| {
                shlex::split(field(name))
                    .ok_or_else(|| Error::new(format!("{path} has a quote that is never closed"), "correct that file"))
            };
            compile.extend(words("cflags")?);
            compile.extend(if request.prefer_static { words("cflags.private")? } else { Vec::new() });
            if is_linked {
                let mut link = words("libs")?;
                let mut required = requirements(field("requires"));
                if request.prefer_static {
                    link.extend(words("libs.private")?);
                    required.extend(requirements(field("requires.private")));
                }
                linked.insert(name.clone(), (link, required));
            }
            for (key, is_linked) in [("requires.private", is_linked && request.prefer_static), ("requires", is_linked)]
            {
                waiting
                    .extend(requirements(field(key)).into_iter().map(|it| (it, Some(name.clone()), is_linked)).rev());
            }
        }
        self.add_compile_flags(compile, found);
        let link = users_first(requirements(&request.packages.join(",")), linked);
        self.add_link_flags(link, request.prefer_static, found);
        Ok(())
    }

    /// This machine's own packages are of no use to another target.
    fn package_directories(&self, root: Option<&Utf8Path>) -> Vec<Utf8PathBuf> {
        let under = |root: &Utf8Path| {
            let directories = self.library_directories(root).into_iter().chain([root.join("share")]);
            directories
                .map(|directory| directory.join("pkgconfig"))
                .filter(|directory| track(directory).is_dir())
                .collect::<Vec<_>>()
        };
        if let Some(root) = root {
            return [under(root), vec![root.to_owned()]].concat();
        }
        let usual = match self.path_list("PKG_CONFIG_LIBDIR") {
            none if none.is_empty() && self.target == Target::host() => {
                ["/usr/local", "/usr"].iter().flat_map(|root| under(root.as_ref())).collect()
            }
            directories => directories,
        };
        [self.path_list("PKG_CONFIG_PATH"), usual].concat()
    }

    pub(super) fn in_sysroot(&self, directory: &str) -> Utf8PathBuf {
        match self.pins.path("PKG_CONFIG_SYSROOT_DIR") {
            Some(root) if !Utf8Path::new(directory).starts_with(&root) => root.join(directory.trim_start_matches('/')),
            _ => directory.into(),
        }
    }

    fn add_compile_flags(&self, words: Vec<String>, found: &mut Prebuilt) {
        for word in joined(words, &["-I", "-D"]) {
            match (word.strip_prefix("-I"), word.strip_prefix("-D")) {
                (Some(directory), _) => found
                    .include
                    .extend(Some(self.in_sysroot(directory)).filter(|directory| directory != "/usr/include")),
                (_, Some(define)) => found.defines.push(define.to_owned()),
                _ => found.flags.push(word),
            }
        }
    }
}

/// The packages' `Libs`, each before those of the packages that it requires.
fn users_first(
    asked: Vec<Requirement>,
    mut packages: BTreeMap<String, (Vec<String>, Vec<Requirement>)>,
) -> Vec<String> {
    let (mut stack, mut done) = (vec![(Vec::new(), asked)], Vec::new());
    while let Some((_, required)) = stack.last_mut() {
        match required.pop() {
            Some((name, _)) => stack.extend(packages.remove(&name)),
            None => done.extend(stack.pop().map(|(link, _)| link)),
        }
    }
    done.into_iter().rev().flatten().collect()
}

/// With each of `options` joined to its value.
pub(super) fn joined(words: Vec<String>, options: &[&str]) -> Vec<String> {
    let mut words = words.into_iter();
    let next = || {
        words
            .next()
            .map(|word| if options.contains(&word.as_str()) { word + &words.next().unwrap_or_default() } else { word })
    };
    std::iter::from_fn(next).collect()
}

/// The fields by their names in lower case, and the variables by theirs after a `$`.
fn parse(text: &str, path: &Utf8Path) -> BTreeMap<String, String> {
    let directory = crate::quoting::escape(&path.parent().unwrap_or(path).as_str().replace('\\', "/"), " '\"");
    let mut fields =
        BTreeMap::from([("$pcfiledir".to_owned(), directory), ("$pc_sysrootdir".to_owned(), String::new())]);
    for line in text.replace("\r\n", "\n").replace("\\\n", "").lines() {
        let comment = line.match_indices('#').map(|(at, _)| at).find(|&at| !line[..at].ends_with('\\'));
        let line = line[..comment.unwrap_or(line.len())].replace("\\#", "#");
        let Some(at) = line.find([':', '=']) else { continue };
        let mut pieces = line[at + 1..].trim().split("${");
        let mut value = pieces.next().unwrap_or("").to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
            let known = fields.get(&format!("${name}")).filter(|_| value.len() < LONGEST_VALUE);
            value.extend([known.map_or("", String::as_str), rest]);
        }
        let name = line[..at].trim();
        fields.insert(if line[at..].starts_with('=') { format!("${name}") } else { name.to_lowercase() }, value);
    }
    fields
}

fn requirements(text: &str) -> Vec<Requirement> {
    let is_operator = |c: char| "<>=!".contains(c);
    let mut spaced = String::new();
    for character in text.chars().map(|c| if c == ',' { ' ' } else { c }) {
        spaced.extend(
            (spaced.ends_with(is_operator) != is_operator(character)).then_some(' ').into_iter().chain([character]),
        );
    }
    let mut words = spaced.split_whitespace().map(str::to_owned).peekable();
    let next = || {
        let name = words.next()?;
        let operator = words.next_if(|word| word.starts_with(is_operator));
        Some((name, operator.and_then(|operator| Some((operator, words.next()?)))))
    };
    std::iter::from_fn(next).collect()
}

fn satisfies(version: &str, operator: &str, bound: &str) -> bool {
    match version::compare(version, bound) {
        order if operator == "!=" => order.is_ne(),
        order if order.is_eq() => operator.contains('='),
        order => operator.contains(if order.is_lt() { '<' } else { '>' }),
    }
}
