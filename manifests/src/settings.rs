//! Layers `[defaults]`, a target's own keys, its dependencies' `public` keys and the keys for one file, and checks
//! the values of each of those tables.

use indexmap::IndexSet;

use crate::archs::{self, Limit, is_cuda_arch};
use crate::declaration::Declaration;
use crate::problem::{Problem, Problems};
use crate::project::{Crt, Exports, GpuOptions, Passes, Settings, SyclOptions};
use crate::sections::Sections;
use crate::span::{Span, Spanned, Text};
use crate::standard;
use crate::table::Table;
use crate::tree::Tree;
use crate::value::{Checked, distinct, is_macro_name, values, write};

/// What a target starts from.
pub(crate) struct Inherited<'a> {
    /// What its imports supply, then `[cuda]` and its like, then `[defaults]`.
    defaults: Vec<&'a Table>,
    /// The tables whose `public` keys reach it, nearest first.
    used: Vec<&'a Table>,
}

impl<'a> Inherited<'a> {
    pub(crate) fn new(sections: &'a Sections, used: Vec<&'a Declaration>) -> Self {
        let supplied = used.iter().rev().map(|used| &used.supplied).filter(|table| table.exists);
        Self {
            defaults: supplied.chain([&sections.languages, &sections.defaults]).collect(),
            used: used.iter().map(|used| &used.table).collect(),
        }
    }

    /// The memory that a copy takes.
    pub(crate) fn weight(&self) -> usize {
        let public = self.used.iter().map(|table| size_of::<Text>() + table.weight("public."));
        public.chain(self.defaults.iter().map(|table| table.weight(""))).sum()
    }

    /// `files` are the tables that pick one source.
    pub(crate) fn under(&'a self, own: &'a Table, files: &[&'a Table]) -> Layers<'a> {
        Layers { inherited: self, own, tables: [&self.defaults[..], &[own], files].concat() }
    }
}

/// Tables, each laid over those before it.
pub(crate) struct Layers<'a> {
    inherited: &'a Inherited<'a>,
    own: &'a Table,
    tables: Vec<&'a Table>,
}

impl<'a> Layers<'a> {
    pub(crate) fn settings(&self, tree: &Tree<'_>) -> Settings {
        let (own, listed) = (self.own, |key| values(self.all(key)));
        let public = self.public().flat_map(|table| table.list("public.include"));
        let include: IndexSet<_> = self.all("include").chain(public).map(|text| tree.path(&text.value)).collect();
        let files = &self.tables[self.inherited.defaults.len() + 1..];
        let cuda_archs = self.nearest("cuda.archs").iter().filter_map(|text| archs::cuda_archs(&text.value));
        Settings {
            c_standard: self.standard(false),
            cxx_standard: self.standard(true),
            include: include.into_iter().collect(),
            defines: last_of_each_macro(&self.in_order("defines", "public.defines")),
            pch: distinct(self.all("pch").map(|text| header_name(&text.value, tree))),
            public_include: own.list("public.include").iter().map(|text| tree.path(&text.value)).collect(),
            public_defines: values(own.list("public.defines")),
            public_flags: values(own.list("public.flags")),
            public_standards: own
                .text("public.std")
                .iter()
                .flat_map(|text| text.value.split(' '))
                .map(str::to_owned)
                .collect(),
            flags: self.in_order("flags", "public.flags").into_iter().cloned().collect(),
            file_flags: files.iter().map(|table| table.list("flags").len()).sum(),
            try_flags: listed("try-flags"),
            c_flags: listed("c.flags"),
            cxx_flags: listed("cxx.flags"),
            lto: self.is_on("lto"),
            soversion: self.text("soversion").map(|text| text.value.clone()).filter(|version| !version.is_empty()),
            link_flags: values(own.list("link-flags")),
            crt: self
                .text("crt")
                .and_then(|text| Some(Spanned { value: Crt::parse(&text.value)?, span: text.span.clone() })),
            exports: own.get("exports").map(|exports| match exports {
                Checked::Text(text) if text.value == "all" => Exports::All,
                Checked::Text(_) => Exports::Annotated,
                _ => Exports::Patterns(values(own.list("exports"))),
            }),
            c_exports: own.list("c-exports").to_vec(),
            undefined: values(own.list("undefined")),
            sycl: SyclOptions {
                foreign_host: self.is("sycl.host-compiler", "cxx"),
                precompile: !matches!(self.get("sycl.precompile"), Some(Checked::Switch(false))),
                targets: distinct(values(self.nearest("sycl.targets"))),
                devices: distinct(values(self.nearest("sycl.devices"))),
                backend_flags: listed("sycl.backend-flags"),
                flags: listed("sycl.flags"),
                link_flags: listed("sycl.link-flags"),
                passes: Passes { host: listed("sycl.host-flags"), device: listed("sycl.device-flags") },
            },
            cuda: GpuOptions {
                archs: distinct(cuda_archs.flatten()),
                rdc: self.is_on("cuda.rdc"),
                shared_runtime: self.is("cuda.runtime", "shared"),
                flags: listed("cuda.flags"),
                link_flags: listed("cuda.link-flags"),
                passes: Passes { host: listed("cuda.host-flags"), device: listed("cuda.device-flags") },
            },
            hip: GpuOptions {
                archs: distinct(values(self.nearest("hip.archs"))),
                rdc: self.is_on("hip.rdc"),
                shared_runtime: true,
                flags: listed("hip.flags"),
                link_flags: listed("hip.link-flags"),
                passes: Passes { host: listed("hip.host-flags"), device: listed("hip.device-flags") },
            },
        }
    }

    /// The tables whose `public` keys apply, nearest first.
    fn public(&self) -> impl DoubleEndedIterator<Item = &'a Table> {
        [self.own].into_iter().chain(self.inherited.used.iter().copied())
    }

    fn standard(&self, cxx: bool) -> Option<String> {
        let given = |table: &'a Table, key| standard::of_language(&table.text(key)?.value, cxx);
        let chosen = self.tables.iter().rev().find_map(|table| given(table, "std"));
        let least = self.public().chain(self.inherited.defaults.iter().copied());
        standard::raise(chosen, least.filter_map(|table| given(table, "public.std")))
    }

    /// The last definition of a macro wins, as does the last flag, so a dependency's come before the target's.
    fn in_order(&self, key: &str, public: &str) -> Vec<&'a Text> {
        let (defaults, nearer) = self.tables.split_at(self.inherited.defaults.len());
        let [defaults, nearer] = [defaults, nearer].map(|tables| tables.iter().flat_map(|&table| table.list(key)));
        defaults.chain(self.public().rev().flat_map(|table| table.list(public))).chain(nearer).collect()
    }

    fn get(&self, key: &str) -> Option<&'a Checked> {
        self.tables.iter().rev().find_map(|table| table.get(key))
    }

    pub(crate) fn span(&self, key: &str) -> Option<&'a Span> {
        self.tables.iter().rev().find_map(|table| table.span(key))
    }

    fn text(&self, key: &str) -> Option<&'a Text> {
        self.tables.iter().rev().find_map(|table| table.text(key))
    }

    fn is(&self, key: &str, choice: &str) -> bool {
        self.text(key).is_some_and(|text| text.value == choice)
    }

    fn is_on(&self, key: &str) -> bool {
        matches!(self.get(key), Some(Checked::Switch(true)))
    }

    /// For a list that replaces those under it.
    pub(crate) fn nearest(&self, key: &str) -> &'a [Text] {
        if let Some(Checked::List(list)) = self.get(key) { list } else { &[] }
    }

    fn all(&self, key: &'static str) -> impl Iterator<Item = &'a Text> {
        self.tables.iter().flat_map(move |table| table.list(key))
    }
}

/// An item of `pch`, which may have the brackets that CMake wants.
fn header_name(text: &str, tree: &Tree<'_>) -> String {
    match text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
        Some(name) => name.to_owned(),
        None => tree.path(text).into_string(),
    }
}

fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or(define)
}

/// Compilers warn about a macro that the command line defines twice.
fn last_of_each_macro(defines: &[&Text]) -> Vec<String> {
    let mut seen = IndexSet::new();
    let mut kept = values(defines.iter().rev().copied().filter(|text| seen.insert(macro_name(&text.value))));
    kept.reverse();
    kept
}

/// Checks the values of one table that have a form of their own.
pub(crate) fn check(table: &Table, problems: &mut Problems) {
    let both = |key: &str, other: &str| table.list(key).iter().chain(table.list(other));
    for Text { value, span } in both("defines", "public.defines") {
        let name = macro_name(value);
        if !is_macro_name(name) {
            let help = match value.strip_prefix("-D").or(value.strip_prefix("/D")) {
                Some(rest) => format!("leave out the flag: `{rest}`"),
                None => "write `NAME` or `NAME=VALUE`, with no space before the `=`".to_owned(),
            };
            problems.error(Problem::at(span, format!("`{name}` cannot name a macro")).help(help));
        }
    }
    check_archs(table, problems);
    if let Some(Text { value, span }) = table.text("soversion")
        && !value.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
    {
        problems.error(Problem::at(span, format!("`{value}` cannot end a file's name")).help(write(
            span,
            "soversion",
            "1",
        )));
    }
    let flags = table.keys().filter(|(key, _)| key.ends_with("flags")).flat_map(|(key, _)| table.list(key));
    for Text { value, span } in flags {
        if value.trim().is_empty() {
            problems.error(Problem::at(span, "a flag cannot be empty").help("remove it"));
        }
    }
    for Text { span, .. } in table.list("pch").iter().filter(|text| text.value.trim_matches(['<', '>', ' ']).is_empty())
    {
        problems.error(Problem::at(span, "a header needs a name").help("remove it"));
    }
}

fn check_archs(table: &Table, problems: &mut Problems) {
    for Text { value, span } in table.list("hip.archs").iter().chain(table.list("hip.only-archs")) {
        if value != "native" && (!value.starts_with("gfx") || value.contains([',', ';', ' '])) {
            let problem = Problem::at(span, format!("`{value}` is not one of AMD's architectures"));
            problems.error(
                problem.help("write one item per architecture, such as [\"gfx90a\", \"gfx942:xnack-\"], or \"native\""),
            );
        }
    }
    let chosen = table.list("cuda.archs").iter().filter(|text| !is_cuda_arch(&text.value));
    let chosen =
        chosen.map(|text| (text, "[\"80\", \"90a\", \"100-virtual\"] or [\"8.0\", \"9.0+PTX\"], or \"native\""));
    let limits = table.list("cuda.only-archs").iter().filter(|text| Limit::parse(&text.value).is_none());
    let limits = limits.map(|text| (text, "[\"89\", \"90a\"], or \"90+\" for that and all newer ones"));
    for (Text { value, span }, example) in chosen.chain(limits) {
        let plain = value.trim_start_matches("sm_").trim_start_matches("compute_");
        let help = match plain != value && is_cuda_arch(plain) {
            true => format!("did you mean `\"{plain}\"`?"),
            false => format!("write one item per architecture, such as {example}"),
        };
        problems.error(Problem::at(span, format!("`{value}` is not a CUDA architecture")).help(help));
    }
}

/// Warns of include directories that are empty texts or do not exist.
pub(crate) fn check_directories(table: &Table, tree: &Tree<'_>, problems: &mut Problems) {
    for Text { value, span } in table.list("include").iter().chain(table.list("public.include")) {
        let path = tree.path(value);
        if value.is_empty() {
            let problem = Problem::at(span, "this include directory is empty, and so stands for the project's own");
            problems.warn(problem.help("give it a value, or write \".\""));
        } else if !tree.track(&path).is_dir() && tree.unmade(&path).is_none() {
            let problem = Problem::at(span, format!("there is no include directory `{value}`"));
            problems.warn(problem.help(tree.missing_path_help(&path)));
        }
    }
}
