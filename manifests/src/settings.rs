//! Layers `[defaults]`, a target's own keys, its dependencies' `public` keys and the keys for one file.

use indexmap::IndexSet;

use crate::problem::{Problem, Problems, Spanned};
use crate::project::{Crt, Exports, Gpu, Passes, Settings, Sycl};
use crate::sections::Sections;
use crate::table::Table;
use crate::tree::Tree;
use crate::value::{Checked, Text, values};

/// `used` holds the tables whose `public` keys reach `own`, nearest first, and `files` those that pick one source.
pub(crate) fn layer(sections: &Sections, own: &Table, used: &[&Table], files: &[&Table], tree: &Tree<'_>) -> Settings {
    let layers = Layers([&[&sections.languages, &sections.defaults, own], files].concat());
    let standard = |cxx: bool| {
        let mut standards =
            layers.0.iter().rev().filter_map(|table| table.text("std")).flat_map(|text| text.value.split(' '));
        standards.find(|standard| standard.contains("++") == cxx).map(str::to_owned)
    };
    let public = [own].into_iter().chain(used.iter().copied()).flat_map(|table| table.list("public.include"));
    let include: IndexSet<_> = layers.all("include").chain(public).map(|text| tree.path(&text.value)).collect();
    // The last definition of a macro wins, as does the last flag, so a dependency's come first.
    let in_order = |key: &str, public: &str| -> Vec<&Text> {
        let inherited = used.iter().rev().chain([&own]).flat_map(|table| table.list(public));
        let nearer = layers.0[2..].iter().flat_map(|table| table.list(key));
        sections.defaults.list(key).iter().chain(inherited).chain(nearer).collect()
    };
    let listed = |key| values(layers.all(key));
    Settings {
        c_standard: standard(false),
        cxx_standard: standard(true),
        include: include.into_iter().collect(),
        defines: last_of_each_macro(&in_order("defines", "public.defines")),
        public_include: own.list("public.include").iter().map(|text| tree.path(&text.value)).collect(),
        public_defines: values(own.list("public.defines")),
        public_flags: values(own.list("public.flags")),
        flags: in_order("flags", "public.flags").into_iter().cloned().collect(),
        file_flags: files.iter().map(|table| table.list("flags").len()).sum(),
        try_flags: listed("try-flags"),
        c_flags: listed("c.flags"),
        cxx_flags: listed("cxx.flags"),
        lto: layers.is_on("lto"),
        soversion: layers.text("soversion").map(|text| text.value.clone()).filter(|version| !version.is_empty()),
        link_flags: values(own.list("link-flags")),
        crt: layers
            .text("crt")
            .and_then(|text| Some(Spanned { value: Crt::parse(&text.value)?, span: text.span.clone() })),
        exports: own.get("exports").map(|exports| match exports {
            Checked::Text(text) if text.value == "all" => Exports::All,
            Checked::Text(_) => Exports::Annotated,
            _ => Exports::Patterns(values(own.list("exports"))),
        }),
        c_exports: own.list("c-exports").to_vec(),
        sycl: Sycl {
            foreign_host: layers.is("sycl.host-compiler", "cxx"),
            precompile: !matches!(layers.get("sycl.precompile"), Some(Checked::Switch(false))),
            targets: layers.replaced("sycl.targets"),
            devices: layers.replaced("sycl.devices"),
            backend_flags: listed("sycl.backend-flags"),
            flags: listed("sycl.flags"),
            link_flags: listed("sycl.link-flags"),
            passes: Passes { host: listed("sycl.host-flags"), device: listed("sycl.device-flags") },
        },
        cuda: Gpu {
            archs: layers.replaced("cuda.archs"),
            rdc: layers.is_on("cuda.rdc"),
            shared_runtime: layers.is("cuda.runtime", "shared"),
            flags: listed("cuda.flags"),
            link_flags: listed("cuda.link-flags"),
            passes: Passes { host: listed("cuda.host-flags"), device: listed("cuda.device-flags") },
        },
        hip: Gpu {
            archs: layers.replaced("hip.archs"),
            rdc: layers.is_on("hip.rdc"),
            shared_runtime: true,
            flags: listed("hip.flags"),
            link_flags: listed("hip.link-flags"),
            passes: Passes { host: listed("hip.host-flags"), device: listed("hip.device-flags") },
        },
    }
}

pub(crate) fn check_folders(table: &Table, tree: &Tree<'_>, problems: &mut Problems) {
    for Text { value, span } in table.list("include").iter().chain(table.list("public.include")) {
        let path = tree.path(value);
        if !tree.noted(&path).is_dir() && tree.unmade(&path).is_none() {
            let problem = Problem::at(span, format!("there is no include folder `{value}`"));
            problems.warn(problem.help(tree.missing_path_help(&path)));
        }
    }
}

/// Checks the values of one table that have a form of their own.
pub(crate) fn check(table: &Table, problems: &mut Problems) {
    let both = |key: &str, other: &str| table.list(key).iter().chain(table.list(other));
    for Text { value, span } in both("defines", "public.defines") {
        let name = macro_name(value);
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'));
        if !is_name {
            let help = match value.strip_prefix("-D").or(value.strip_prefix("/D")) {
                Some(rest) => format!("leave out the flag: `{rest}`"),
                None => "write `NAME` or `NAME=VALUE`, with no space before the `=`".to_owned(),
            };
            problems.error(Problem::at(span, format!("`{name}` cannot name a macro")).help(help));
        }
    }
    for Text { value, span } in table.list("hip.archs") {
        if value != "native" && (!value.starts_with("gfx") || value.contains([',', ';', ' '])) {
            let problem = Problem::at(span, format!("`{value}` is not one of AMD's architectures"));
            problems.error(
                problem.help("write one item per architecture, such as [\"gfx90a\", \"gfx942:xnack-\"], or \"native\""),
            );
        }
    }
    if let Some(Text { value, span }) = table.text("soversion")
        && !value.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
    {
        problems.error(Problem::at(span, format!("`{value}` cannot end a file's name")).help("write `soversion = 1`"));
    }
    for Text { value, span } in table.list("cuda.archs") {
        if !is_cuda_arch(value) {
            let help = match value.trim_start_matches("sm_").trim_start_matches("compute_").replace('.', "") {
                plain if is_cuda_arch(&plain) => format!("did you mean `\"{plain}\"`?"),
                _ => "write one item per architecture, such as [\"80\", \"90a\", \"100-virtual\"], or \"native\""
                    .to_owned(),
            };
            problems.error(Problem::at(span, format!("`{value}` is not a CUDA architecture")).help(help));
        }
    }
    for Text { value, span } in both("flags", "link-flags").chain(both("try-flags", "public.flags")) {
        if value.trim().is_empty() {
            problems.error(Problem::at(span, "a flag cannot be empty").help("remove it"));
        }
    }
}

fn is_cuda_arch(text: &str) -> bool {
    let number = text.trim_end_matches("-real").trim_end_matches("-virtual").trim_end_matches(['a', 'f']);
    matches!(text, "native" | "all" | "all-major")
        || (2..=3).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_digit())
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

/// Tables, each laid over those before it.
struct Layers<'a>(Vec<&'a Table>);

impl<'a> Layers<'a> {
    fn get(&self, key: &str) -> Option<&'a Checked> {
        self.0.iter().rev().find_map(|table| table.get(key))
    }

    fn text(&self, key: &str) -> Option<&'a Text> {
        self.0.iter().rev().find_map(|table| table.text(key))
    }

    fn is(&self, key: &str, choice: &str) -> bool {
        self.text(key).is_some_and(|text| text.value == choice)
    }

    fn is_on(&self, key: &str) -> bool {
        matches!(self.get(key), Some(Checked::Switch(true)))
    }

    fn replaced(&self, key: &str) -> Vec<String> {
        let Some(Checked::List(list)) = self.get(key) else { return Vec::new() };
        values(list).into_iter().collect::<IndexSet<_>>().into_iter().collect()
    }

    fn all(&self, key: &'static str) -> impl Iterator<Item = &'a Text> {
        self.0.iter().flat_map(move |table| table.list(key))
    }
}
