//! What a drafted manifest does not carry over.

use std::path::PathBuf;

use indexmap::IndexSet;
use opforge_linkage::list;
use serde_json::Value;

use super::Drafter;
use super::generators::producer;
use crate::read::stem;
use crate::{cmake, meson_info, text_of};

impl Drafter<'_> {
    /// One sentence for each kind of thing. `tests` are those that were left out. `failed` has the platforms for which
    /// CMake was asked in vain, if it `was_asked`.
    pub(super) fn left_out(
        &self,
        tests: &[String],
        copies: &[(PathBuf, Vec<u8>)],
        was_asked: bool,
        failed: &[String],
    ) -> Vec<String> {
        let project = self.project;
        let mut lines = Vec::new();
        let mut add = |what: &str, names: Vec<String>, advice: &str| {
            let names: IndexSet<String> = names.into_iter().collect();
            lines.extend((!names.is_empty()).then(|| format!("{what} ({}): {advice}", list(names))));
        };
        let omitted = project.compiles.iter().filter(|compile| compile.language.is_none());
        add(
            "sources in another language, or whose command could not be read",
            omitted.map(|compile| project.shown(&compile.source).to_owned()).collect(),
            "they are not in the manifest",
        );
        let unsure = project.compiles.iter().filter(|compile| compile.is_partly_read);
        add(
            "some arguments of a script or a response file",
            unsure.map(|it| self.path(&it.source)).collect(),
            "add them to `flags`",
        );
        add(
            "the making of configured files",
            copies.iter().filter_map(|(path, _)| Some(path.file_name()?.display().to_string())).collect(),
            "`init` saves copies in opforge-configured; to make them from templates, see `[generate.NAME]`",
        );
        add(
            "the current directory of generators that run one of the project's programs",
            self.misplaced.take(),
            "they now run beside the manifest, so pass them `{{out}}`",
        );
        let is_generators = |file: &camino::Utf8Path| {
            file.iter().any(|part| part == "CMakeFiles" || part.ends_with(".p"))
                || [None, Some("o"), Some("obj")].contains(&file.extension())
                || project.targets.iter().any(|target| stem(&target.file) == stem(file))
        };
        let is_carried =
            |file: &camino::Utf8Path| producer(project, file).is_some_and(|it| self.generators.contains_key(&it));
        let others = project.generated.iter().filter(|file| !is_generators(file) && !is_carried(file));
        let inside =
            |file: &camino::Utf8PathBuf| self.in_build(file).map_or(project.shown(file), |it| it.as_str()).to_owned();
        let mut others: Vec<String> = others.map(inside).collect();
        others.sort();
        add("what other custom commands write", others, "see `[generate.NAME]`");
        let definitions = project.targets.iter().flat_map(|target| &target.windows.definitions);
        add("module definitions", definitions.map(|file| self.path(file)).collect(), "see `exports`");
        add("tests that need more than a program and its arguments", tests.to_vec(), "see `[test.NAME]`");
        add("options", self.options(), "the manifest has this build's choices; see `[options]`");
        let compilers = project.compiles.iter().filter(|compile| compile.language.is_some());
        let compilers = compilers.filter_map(|compile| compile.compiler.rsplit(['/', '\\']).next());
        let unusual = compilers.filter(|name| !["cc", "c++", "gcc", "g++", "icpx", "nvcc", "cl.exe"].contains(name));
        add("the choice of compilers", unusual.map(str::to_owned).collect(), "set `CC` and `CXX`");

        let installed = meson_info::<serde_json::Map<String, Value>>(&project.directory, "intro-installed");
        let scripts = project.targets.iter().flat_map(|target| target.file.ancestors());
        let scripts: IndexSet<_> = scripts.filter(|directory| directory.starts_with(&project.directory)).collect();
        let mut scripts = scripts.into_iter().filter_map(|directory| text_of(directory.join("cmake_install.cmake")));
        if installed.is_some_and(|files| !files.is_empty()) || scripts.any(|text| text.contains("file(INSTALL")) {
            lines.push(
                "the install rules: `opforge install` copies every target, and the headers in `public.include`".into(),
            );
        }
        lines.push(match (was_asked, failed) {
            (true, []) => "all that differs by build type".to_owned(),
            (true, _) => {
                format!("all that differs by build type, and for {}, which CMake could not configure", list(failed))
            }
            (false, _) => format!("all that differs by build type, and from {}", project.platform.triple()),
        });
        lines
    }

    /// The project's own switches.
    fn options(&self) -> Vec<String> {
        let cache = cmake::Cache::read(&self.project.directory).unwrap_or_default();
        let switches = cache.entries().filter(|entry| entry.kind == "BOOL" && !entry.name.starts_with("CMAKE_"));
        let switches = switches.map(|entry| entry.name.to_owned());
        let options = meson_info::<Vec<Value>>(&self.project.directory, "intro-buildoptions").unwrap_or_default();
        let options = options.iter().filter(|option| option["section"] == "user");
        switches.chain(options.filter_map(|option| option["name"].as_str().map(str::to_owned))).collect()
    }
}
