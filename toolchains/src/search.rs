//! Where a compile looks for headers. The compiler is asked, since wrappers, response files, variables and its own
//! configuration all add directories.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Target, lock};

use crate::intent::{Compile, Invocation};
use crate::preprocessing::Preprocessing;
use crate::tool::Tool;
use crate::{Error, probe};

/// The directories of one pass: absolute, or relative to the toolchain's directory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchPath {
    /// In order. `#include "…"` tries its own directory and then all of these.
    pub directories: Vec<Utf8PathBuf>,
    /// Where in `directories` `#include <…>` starts.
    pub angled_start: usize,
    /// Those that do not exist yet, whose place in the order the compiler does not tell.
    pub missing: Vec<Utf8PathBuf>,
    /// As with cl, `#include "…"` also tries the directories of the files that led to it.
    pub through_includers: bool,
}

type Answer = Arc<Mutex<Option<Vec<SearchPath>>>>;

#[derive(Default)]
pub(crate) struct Searches(Mutex<HashMap<Vec<String>, Answer>>);

impl Searches {
    /// Empty if the compiler prints no list.
    pub(crate) fn ask(
        &self,
        mut question: Invocation,
        directory: &Utf8Path,
        source: &Utf8Path,
    ) -> Result<Vec<SearchPath>, Error> {
        // These would leave a depfile in the project's directory.
        question.argv.retain(|argument| argument != "-MD" && argument != "-MMD");
        let slot = lock(&self.0).entry(question.argv.clone()).or_default().clone();
        let mut slot = lock(&slot);
        let mut paths = match &*slot {
            Some(paths) => paths.clone(),
            None => slot.insert(parse(&probe::run(&question, directory)?)).clone(),
        };
        // Intel's driver gives a foreign host compiler the directory of the source, which here was the null device.
        for entry in paths.iter_mut().flat_map(|path| &mut path.directories).filter(|entry| *entry == "/dev") {
            *entry = source.parent().unwrap_or(source).to_owned();
        }
        Ok(paths)
    }
}

impl SearchPath {
    /// For a compiler that cannot be asked.
    pub(crate) fn from_flags(target: Target, compile: Compile<'_>, tool: &Tool, toolkit: Option<Utf8PathBuf>) -> Self {
        let mut directories = Preprocessing::of(target, compile.language, compile.options).include;
        directories.extend(toolkit);
        let (names, separator) = match target.abi {
            Abi::Msvc => (["INCLUDE", "EXTERNAL_INCLUDE"], ';'),
            _ => (["CPATH", "CPLUS_INCLUDE_PATH"], if cfg!(windows) { ';' } else { ':' }),
        };
        for list in names.iter().filter_map(|name| tool.variable(name)?.into_string().ok()) {
            directories.extend(list.split(separator).filter(|directory| !directory.is_empty()).map(Utf8PathBuf::from));
        }
        Self { directories, ..Self::default() }
    }
}

/// The distinct lists in what `-v` prints.
fn parse(text: &str) -> Vec<SearchPath> {
    let (mut paths, mut path, mut in_list) = (Vec::new(), SearchPath::default(), false);
    for line in text.lines().map(|line| line.trim_end_matches('\r')) {
        if let Some(quoted) = line.strip_prefix("ignoring nonexistent directory ") {
            path.missing.push(quoted.trim_matches('"').into());
        } else if line.starts_with("#include ") && line.ends_with("search starts here:") {
            (in_list, path.angled_start) = (true, path.directories.len());
        } else if line == "End of search list." {
            in_list = false;
            paths.extend(Some(std::mem::take(&mut path)).filter(|path| !paths.contains(path)));
        } else if let Some(directory) = line.strip_prefix(' ').filter(|_| in_list) {
            path.directories.push(directory.into());
        }
    }
    paths
}
