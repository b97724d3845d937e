//! What a drafted manifest does not carry over.

use indexmap::IndexSet;
use opforge_linkage::{Kind, list};
use serde_json::Value;

use super::Drafter;
use crate::read::stem;
use crate::{meson_info, some, text_of};

impl Drafter<'_> {
    /// One sentence for each kind of thing. `tests` are those that were left out.
    pub(super) fn left_out(&self, tests: Vec<&String>) -> Vec<String> {
        let project = self.project;
        let mut lines = Vec::new();
        let mut add = |what: &str, names: Vec<String>, advice: &str| {
            let names: IndexSet<String> = names.into_iter().collect();
            lines.extend((!names.is_empty()).then(|| format!("{what} ({}): {advice}", list(names))));
        };
        let omitted = project.compiles.iter().filter(|compile| compile.language.is_none());
        add(
            "sources in another language, or whose command could not be read",
            omitted.map(|compile| self.path(&compile.source)).collect(),
            "they are not in the manifest",
        );
        let unsure = project.compiles.iter().filter(|compile| compile.is_partly_read);
        add(
            "some arguments of a script or a response file",
            unsure.map(|it| self.path(&it.source)).collect(),
            "add them to `flags`",
        );
        add(
            "the making of generated files",
            self.generated.iter().map(|file| self.path(file)).collect(),
            "the manifest reads them from the old build directory until a `[generate.NAME]` makes them",
        );
        let is_generators = |file: &camino::Utf8Path| {
            file.iter().any(|part| part == "CMakeFiles" || part.ends_with(".p"))
                || [None, Some("o"), Some("obj")].contains(&file.extension())
                || project.targets.iter().any(|target| stem(&target.file) == stem(file))
        };
        let others = project.generated.iter().filter(|file| !is_generators(file) && !self.generated.contains(*file));
        let mut others: Vec<String> = others.map(|file| self.path(file)).collect();
        others.sort();
        add("what other custom commands write", others, "see `[generate.NAME]`");
        let targets = || project.targets.iter().zip(&self.names).filter(|(target, _)| target.kind != Kind::Object);
        let file_name = |target: &crate::project::Target| target.file.file_name().unwrap_or("").to_owned();
        let renamed = targets().filter(|(target, name)| stem(&target.file) != *name);
        add(
            "file names that two targets would share",
            renamed.map(|(it, _)| file_name(it)).collect(),
            "each file is named after its table",
        );
        let versioned = targets().map(|(target, _)| file_name(target)).filter(|name| name.contains(".so."));
        add("the versions of shared libraries", versioned.collect(), "see `soversion`");
        let definitions = targets().flat_map(|(target, _)| &target.windows.definitions);
        add("module definitions", definitions.map(|file| self.path(file)).collect(), "see `exports`");
        add(
            "tests that need more than a program and its arguments",
            tests.into_iter().cloned().collect(),
            "see `[test.NAME]`",
        );
        add("options", self.options(), "the manifest has this build's choices; see `[options]`");
        let compilers = project.compiles.iter().filter(|compile| compile.language.is_some());
        let compilers = compilers.filter_map(|compile| compile.compiler.rsplit(['/', '\\']).next());
        let unusual = compilers.filter(|name| !["cc", "c++", "gcc", "g++", "icpx", "nvcc", "cl.exe"].contains(name));
        add("the choice of compilers", unusual.map(str::to_owned).collect(), "set `CC` and `CXX`");

        let installed = meson_info::<serde_json::Map<String, Value>>(&project.directory, "intro-installed");
        let scripts = project.targets.iter().flat_map(|target| target.file.ancestors());
        let scripts: IndexSet<_> = scripts.filter(|folder| folder.starts_with(&project.directory)).collect();
        let mut scripts = scripts.into_iter().filter_map(|folder| text_of(&folder.join("cmake_install.cmake")));
        if installed.is_some_and(|files| !files.is_empty()) || scripts.any(|text| text.contains("file(INSTALL")) {
            lines.push(
                "the install rules: `opforge install` copies every target, and the headers in `public.include`".into(),
            );
        }
        let (targets, triple) = (some(project.targets.len(), "target"), project.platform.triple());
        lines.push(format!(
            "all that differs on other platforms and by build type: these are the {targets} of one build for {triple}"
        ));
        lines
    }

    /// The project's own switches.
    fn options(&self) -> Vec<String> {
        let cache = text_of(&self.project.directory.join("CMakeCache.txt")).unwrap_or_default();
        let switches = cache.lines().filter(|line| !line.starts_with(['/', '#']) && !line.starts_with("CMAKE_"));
        let switches = switches.filter_map(|line| Some(line.split_once(":BOOL=")?.0.to_owned()));
        let options = meson_info::<Vec<Value>>(&self.project.directory, "intro-buildoptions").unwrap_or_default();
        let options = options.iter().filter(|option| option["section"] == "user");
        switches.chain(options.filter_map(|option| option["name"].as_str().map(str::to_owned))).collect()
    }
}
