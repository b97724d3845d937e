//! Layers `[defaults]`, a target's own keys and its dependencies' `public` keys.

use camino::Utf8Path;
use indexmap::IndexSet;

use crate::problem::{Problem, Problems, Spanned};
use crate::project::{Crt, Cuda, Exports, Settings, Sycl};
use crate::sections::Sections;
use crate::sources::{clean_path, missing_path_help};
use crate::table::Table;
use crate::value::{Checked, Text};

/// `used` holds the tables whose `public` keys reach `own`, nearest first.
pub(crate) fn layer(sections: &Sections, own: &Table, used: &[&Table]) -> Settings {
    let layers = [&sections.defaults, own];
    let listed = |key: &'static str| layers.into_iter().flat_map(move |table| table.list(key));
    let public =
        |key: &'static str| [own].into_iter().chain(used.iter().copied()).flat_map(move |table| table.list(key));
    let standard = |cxx: bool| {
        let mut standards = layers.iter().rev().filter_map(|table| table.text("std"));
        standards.find(|text| text.value.contains("++") == cxx).map(|text| text.value.clone())
    };
    let include: IndexSet<_> =
        listed("include").chain(public("public.include")).map(|text| clean_path(&text.value)).collect();
    // The last definition of a macro wins, so a dependency's come first.
    let inherited = used.iter().rev().flat_map(|table| table.list("public.defines"));
    let defines = sections.defaults.list("defines").iter().chain(inherited);
    let defines: Vec<&Text> = defines.chain(own.list("public.defines")).chain(own.list("defines")).collect();
    Settings {
        c_standard: standard(false),
        cxx_standard: standard(true),
        include: include.into_iter().collect(),
        defines: last_of_each_macro(&defines),
        public_include: own.list("public.include").iter().map(|text| clean_path(&text.value)).collect(),
        public_defines: values(own.list("public.defines")),
        flags: listed("flags").cloned().collect(),
        link_flags: values(own.list("link-flags")),
        crt: own
            .text("crt")
            .or(sections.defaults.text("crt"))
            .and_then(|text| Some(Spanned { value: Crt::parse(&text.value)?, span: text.span.clone() })),
        exports: own.get("exports").map(|exports| match exports {
            Checked::Text(text) if text.value == "all" => Exports::All,
            Checked::Text(_) => Exports::Annotated,
            _ => Exports::Patterns(values(own.list("exports"))),
        }),
        c_exports: own.list("c-exports").to_vec(),
        sycl: sycl(&Overlay { shared: &sections.sycl, own, prefix: "sycl" }),
        cuda: cuda(&Overlay { shared: &sections.cuda, own, prefix: "cuda" }),
    }
}

/// Checks the values of one table that have a form of their own.
pub(crate) fn check(table: &Table, root: &Utf8Path, problems: &mut Problems) {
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
    for Text { value, span } in both("include", "public.include") {
        let path = clean_path(value);
        if !root.join(&path).is_dir() {
            let problem = Problem::at(span, format!("there is no include folder `{value}`"));
            problems.warn(problem.help(missing_path_help(root, &path)));
        }
    }
    for Text { value, span } in both("archs", "cuda.archs") {
        if !is_cuda_arch(value) {
            let help = match value.trim_start_matches("sm_").trim_start_matches("compute_").replace('.', "") {
                plain if is_cuda_arch(&plain) => format!("did you mean `\"{plain}\"`?"),
                _ => "write one item per architecture, such as [\"80\", \"90a\", \"100-virtual\"], or \"native\""
                    .to_owned(),
            };
            problems.error(Problem::at(span, format!("`{value}` is not a CUDA architecture")).help(help));
        }
    }
    for Text { value, span } in both("flags", "link-flags") {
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

fn values<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Vec<String> {
    texts.into_iter().map(|text| text.value.clone()).collect()
}

/// A top-level table such as `[cuda]`, under a target's `cuda.*` keys.
struct Overlay<'a> {
    shared: &'a Table,
    own: &'a Table,
    prefix: &'static str,
}

impl Overlay<'_> {
    fn get(&self, key: &str) -> Option<&Checked> {
        self.own.get(&format!("{}.{key}", self.prefix)).or(self.shared.get(key))
    }

    fn is(&self, key: &str, choice: &str) -> bool {
        matches!(self.get(key), Some(Checked::Text(text)) if text.value == choice)
    }

    fn replaced(&self, key: &str) -> Vec<String> {
        let Some(Checked::List(list)) = self.get(key) else { return Vec::new() };
        values(list).into_iter().collect::<IndexSet<_>>().into_iter().collect()
    }

    fn appended(&self, key: &str) -> Vec<String> {
        values(self.shared.list(key).iter().chain(self.own.list(&format!("{}.{key}", self.prefix))))
    }
}

fn sycl(keys: &Overlay<'_>) -> Sycl {
    Sycl {
        foreign_host: keys.is("host-compiler", "cxx"),
        targets: keys.replaced("targets"),
        devices: keys.replaced("devices"),
        flags: keys.appended("flags"),
        link_flags: keys.appended("link-flags"),
    }
}

fn cuda(keys: &Overlay<'_>) -> Cuda {
    Cuda {
        archs: keys.replaced("archs"),
        rdc: matches!(keys.get("rdc"), Some(Checked::Switch(true))),
        shared_runtime: keys.is("runtime", "shared"),
        flags: keys.appended("flags"),
        link_flags: keys.appended("link-flags"),
    }
}
