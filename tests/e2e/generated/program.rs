//! A generated program: its sources, how they use each other, and its manifest.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::support::*;

/// The numbers of the sources that every program has. The ops follow.
pub(super) const MAIN: usize = 0;
pub(super) const BASE: usize = 1;
pub(super) const UTIL: usize = 2;
pub(super) const HOST: usize = 3;

const PRELUDE: &str = r#"#ifdef __cplusplus
#define C extern "C"
#else
#define C extern
#endif
C int printf(const char *, ...);
#ifdef __MINGW32__
C int fflush(void *);
#define say(text, number) (printf("%s %d\n", text, (int)(number)), fflush(0))
#else
#define say(text, number) printf("%s %d\n", text, (int)(number))
#endif
static volatile const int zero = 0;
"#;

pub(super) struct Source {
    pub path: String,
    pub is_cxx: bool,
    pub text: String,
    /// The ops that it takes a symbol from.
    pub uses: BTreeSet<usize>,
}

/// How `main` gets to the host.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entry {
    Linked,
    /// The host is a shared library or a module, and is opened by name.
    Opened,
    Module,
}

pub(super) struct Program {
    pub target: &'static str,
    pub sources: Vec<Source>,
    pub entry: Entry,
    /// Of `MAIN` and `BASE`, those that link the static library too.
    pub util_users: Vec<usize>,
    /// The statements of the host's `api`, which `main` calls.
    pub api: String,
    /// What `BASE` defines for the others.
    pub base_exports: Vec<String>,
    pub flags: Vec<&'static str>,
    pub link_flags: Vec<String>,
    pub uses_clang: bool,
    /// The errors with which opforge may refuse it, since it cannot be mended.
    pub refusals: Vec<&'static str>,
    /// Pairs of sources, of which the first has an initialiser that reads what the second's builds.
    pub needs: Vec<(usize, usize)>,
    /// By op, its bucket.
    buckets: Vec<usize>,
}

impl Program {
    pub(super) fn new(target: &'static str, rng: &mut Rng) -> Self {
        let ops = ["ops/a", "ops/b", "ops/c", "ops/d"].into_iter().take(rng.usize(2..=4));
        let source = |stem: &str| {
            let is_cxx = stem != "main" && rng.u8(..4) > 0;
            let path = format!("{stem}.{}", if is_cxx { "cpp" } else { "c" });
            Source { path, is_cxx, text: PRELUDE.to_owned(), uses: BTreeSet::new() }
        };
        let sources: Vec<Source> = ["main", "base", "util", "host"].into_iter().chain(ops).map(source).collect();
        let entry = [Entry::Linked, Entry::Linked, Entry::Opened, Entry::Module][rng.usize(..4)];
        let mut program = Self {
            target,
            buckets: (HOST + 1..sources.len()).map(|_| rng.usize(..2)).collect(),
            sources,
            entry,
            util_users: [MAIN, BASE]
                .into_iter()
                .filter(|&it| rng.u8(..3) == 0 && (it == BASE || entry == Entry::Linked))
                .collect(),
            api: String::new(),
            base_exports: Vec::new(),
            flags: vec![if rng.bool() { "-O0" } else { "-O2" }, "-fno-builtin"],
            link_flags: Vec::new(),
            uses_clang: target == LINUX && rng.u8(..5) == 0,
            refusals: Vec::new(),
            needs: Vec::new(),
        };
        if target == MSVC {
            program.flags = vec![if rng.bool() { "/Od" } else { "/O2" }, "/GR-"];
        }
        if target == LINUX {
            let choices = ["-Wl,--no-undefined", "-Wl,--gc-sections", "-Wl,-z,now"];
            program.link_flags.extend(choices.into_iter().filter(|_| rng.u8(..5) == 0).map(str::to_owned));
            program.link_flags.push(format!("-fuse-ld={}", ["bfd", "gold", "lld"][rng.usize(..3)]));
        }
        program
    }

    pub(super) fn ops(&self) -> Vec<usize> {
        (HOST + 1..self.sources.len()).collect()
    }

    /// The sources of the merged library, but for the static library's.
    pub(super) fn group(&self) -> Vec<usize> {
        (HOST..self.sources.len()).collect()
    }

    pub(super) fn add(&mut self, source: usize, text: impl AsRef<str>) {
        let _ = writeln!(self.sources[source].text, "{}", text.as_ref());
    }

    /// Adds `declaration` to `user`, which takes what it declares from `provider`.
    pub(super) fn import(&mut self, user: usize, provider: usize, declaration: impl AsRef<str>) {
        self.add(user, declaration);
        if provider > HOST && provider != user {
            self.sources[user].uses.insert(provider);
        }
    }

    /// Has the host's `api` print `expression` as `source` works it out.
    pub(super) fn show(&mut self, source: usize, expression: &str) {
        let name = format!("show{}", self.api.lines().count());
        self.add(source, format!("C int {name}(void);\nint {name}(void) {{ return {expression}; }}"));
        self.add(HOST, format!("C int {name}(void);"));
        if source == BASE {
            self.base_exports.push(name.clone());
        }
        let _ = writeln!(self.api, "  say(\"{name}\", {name}());");
    }

    pub(super) fn reaches(&self, from: usize, to: usize) -> bool {
        let mut reached = BTreeSet::from([from]);
        for _ in &self.sources {
            reached.extend(reached.clone().into_iter().flat_map(|source| &self.sources[source].uses));
        }
        reached.contains(&to)
    }

    /// The stated order: each op after the ops that it uses, and otherwise by name.
    pub(super) fn ops_in_order(&self) -> Vec<usize> {
        let mut order = Vec::new();
        for op in self.ops() {
            self.place(op, &mut order);
        }
        order
    }

    fn place(&self, op: usize, order: &mut Vec<usize>) {
        if order.contains(&op) {
            return;
        }
        let cycle: Vec<usize> =
            self.ops().into_iter().filter(|&it| self.reaches(op, it) && self.reaches(it, op)).collect();
        let used: BTreeSet<usize> = cycle.iter().flat_map(|&member| &self.sources[member].uses).copied().collect();
        let first_of = |op: usize| self.ops().into_iter().find(|&it| self.reaches(op, it) && self.reaches(it, op));
        for first in used.into_iter().filter(|it| !cycle.contains(it)).filter_map(first_of).collect::<BTreeSet<_>>() {
            self.place(first, order);
        }
        for &member in &cycle {
            self.place_in_cycle(member, order);
        }
    }

    /// Among ops that use each other, only what their initialisers read has a say.
    fn place_in_cycle(&self, op: usize, order: &mut Vec<usize>) {
        for &(_, provider) in self.needs.iter().filter(|&&(user, provider)| user == op && provider != HOST) {
            self.place_in_cycle(provider, order);
        }
        if !order.contains(&op) {
            order.push(op);
        }
    }

    /// Adds `api` and `main`.
    pub(super) fn finish(&mut self) {
        let api = std::mem::take(&mut self.api);
        self.add(HOST, format!("C void api(void);\nvoid api(void) {{\n{api}}}"));
        let (declarations, open, find) = match self.target {
            LINUX => {
                ("C void *dlopen(const char *, int), *dlsym(void *, const char *);", "dlopen(words[1], 2)", "dlsym")
            }
            _ => (
                "C void *LoadLibraryA(const char *), *GetProcAddress(void *, const char *);",
                "LoadLibraryA(words[1])",
                "GetProcAddress",
            ),
        };
        let (declarations, call) = match self.entry {
            Entry::Linked => ("C void api(void);", "api".to_owned()),
            _ => (declarations, format!("((void (*)(void)){find}({open}, \"api\"))")),
        };
        let last = if self.util_users.contains(&MAIN) { "next_id()" } else { "0" };
        self.add(MAIN, format!("{declarations}\nC int next_id(void);"));
        self.add(MAIN, format!("int main(int count, char **words) {{ {call}(); say(\"main\", {last}); return 0; }}"));
    }

    pub(super) fn manifest(&self) -> String {
        let path = |source: usize| &self.sources[source].path;
        let util = |source: usize| if self.util_users.contains(&source) { "'util'" } else { "" };
        let buckets = (0..2).filter_map(|bucket| {
            let ops = self.ops().into_iter().zip(&self.buckets).filter(|(_, own)| **own == bucket);
            let sources: Vec<&String> = ops.map(|(op, _)| path(op)).collect();
            (!sources.is_empty()).then(|| format!("{{ name = 'bucket{bucket}', sources = {sources:?} }}"))
        });
        let kind = if self.entry == Entry::Module { "module" } else { "shared" };
        let host = if self.entry == Entry::Linked { "'host', " } else { "" };
        format!(
            r#"[options]
layout = {{ values = ["separate", "buckets", "merged"], default = "separate" }}
[defaults]
std = "c++17"
flags = {:?}
link-flags = {:?}
[library.base]
sources = {:?}
deps = [{}]
[library.util]
kind = "static"
sources = {:?}
[library.host]
kind = "{kind}"
sources = {:?}
deps = ["ops", "util", "base"]
exports = ["api"]
[library.ops]
sources = ["ops/*"]
deps = ["util", "base"]
when.'layout == "separate"'.each = "op-{{stem}}"
when.'layout == "buckets"'.buckets = [{}]
when.'layout == "merged"'.kind = "object"
[executable.app]
sources = {:?}
deps = [{host}{}]
"#,
            self.flags,
            self.link_flags,
            path(BASE),
            util(BASE),
            path(UTIL),
            path(HOST),
            buckets.collect::<Vec<_>>().join(", "),
            path(MAIN),
            util(MAIN),
        )
    }
}
