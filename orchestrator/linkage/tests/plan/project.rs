//! A project in a few words, planned with no compiler.
//!
//! Targets are separated by `|`. Each is `NAME[/FAMILY] KIND [>DEP]… [=PATTERN]…`, and then `:` and the symbols of each
//! of its objects. A symbol is a letter, mostly that of `nm`, a dot and a name.

use std::sync::Arc;

use opforge_base::ByNode;
use opforge_linkage::{
    Abi, Binary, Binding, Class, Cycles, Definition, Dependency, Exports, Hook, Kind, Layout, Node, Outside, Place,
    Plan, Reference, Severity, Symbols,
};

pub(crate) struct Project {
    pub layout: Layout,
    pub objects: ByNode<Vec<Symbols>>,
    pub outside: Outside,
}

pub(crate) struct Planned(pub Plan, ByNode<Vec<Symbols>>);

impl Project {
    /// The system defines `step` and `puts`.
    pub(crate) fn new(abi: Abi, text: &str) -> Self {
        let heads: Vec<Vec<&str>> =
            text.split('|').map(|target| target.split(':').next().unwrap().split_whitespace().collect()).collect();
        let nodes: ByNode<Node> = heads.iter().map(|head| node(head, &heads)).collect();
        let objects_of = |(target, node): (&str, &Node)| {
            let objects = target.split(':').skip(1).enumerate();
            objects.map(|(index, words)| object(format!("{}{index}.c", node.name), words)).collect()
        };
        let system = Arc::new(["step", "puts"].map(str::to_owned).into_iter().collect());
        Self {
            objects: text.split('|').zip(&nodes).map(objects_of).collect(),
            layout: Layout { nodes, abi, cycles: Cycles::Link, infer: true, host_first: true, can_defer: true },
            outside: Outside { libraries: vec![system], complete: true, ..Outside::default() },
        }
    }

    pub(crate) fn plan(self) -> Planned {
        Planned(opforge_linkage::plan(&self.layout, &self.objects, &mut |_| self.outside.clone()), self.objects)
    }
}

fn node(head: &[&str], heads: &[Vec<&str>]) -> Node {
    let (name, family) = head[0].split_once('/').map_or((head[0], None), |(name, family)| (name, Some(family)));
    let after = |mark: char| head.iter().filter_map(move |word| word.strip_prefix(mark));
    let is_named = |node: &usize| after('>').any(|wanted| heads[*node][0].split('/').any(|name| name == wanted));
    let patterns: Vec<String> = after('=').map(str::to_owned).collect();
    Node {
        name: name.to_owned(),
        kind: match head[1] {
            "shared" => Kind::Shared,
            "static" => Kind::Static,
            "object" => Kind::Object,
            "module" => Kind::Module,
            _ => Kind::Executable,
        },
        family: family.map(str::to_owned),
        deps: (0..heads.len())
            .filter(is_named)
            .map(|node| Dependency { node: node.into(), public: false, line: 1 })
            .collect(),
        exports: (!patterns.is_empty()).then_some(Exports::Patterns(patterns)),
        c_exports: Vec::new(),
        place: Place { file: "opforge.toml".to_owned(), line: Some(1) },
    }
}

fn object(source: String, words: &str) -> Symbols {
    let mut symbols = Symbols { object: source.clone(), source, ..Symbols::default() };
    for word in words.split_whitespace() {
        let (letter, name) = word.split_once('.').unwrap_or((word, ""));
        let mut define = |class, binding| symbols.definitions.push(Definition::new(name, class, binding));
        match letter {
            "T" => define(Class::Function, Binding::Strong),
            "D" => define(Class::Variable, Binding::Strong),
            "W" => define(Class::Function, Binding::Weak),
            "V" => define(Class::Variable, Binding::Weak),
            "I" => define(Class::Function, Binding::Inline),
            "u" => define(Class::Variable, Binding::Inline),
            "address" => symbols.addressed.push(name.to_owned()),
            "state" => symbols.has_state = true,
            "section" => symbols.sections.push(name.to_owned()),
            "builds" => symbols.startup.builds.push(name.to_owned()),
            "reads" => symbols.startup.uses.push((name.to_owned(), false)),
            "init" => {
                let priority = name.parse().unwrap_or(u16::MAX);
                symbols.startup.hooks.push(Hook { is_finaliser: false, priority, key: None });
                symbols.initialisers = true;
            }
            _ => assert_eq!(letter, "U"),
        }
        if ["U", "W", "V", "reads"].contains(&letter) {
            symbols.references.push(Reference::new(name));
        }
    }
    symbols
}

impl Planned {
    #[track_caller]
    pub(crate) fn binary(&self, name: &str) -> &Binary {
        self.0.binaries.iter().find(|binary| binary.name == name).unwrap()
    }

    pub(crate) fn exports(&self, name: &str) -> String {
        words(self.binary(name).exports.iter().map(|export| export.name.clone()))
    }

    /// Each as `LIBRARY:SYMBOL`.
    pub(crate) fn imports(&self, name: &str) -> String {
        let needs = self.binary(name).needs.iter();
        words(
            needs.flat_map(|need| need.symbols.iter().map(|it| format!("{}:{it}", self.0.binaries[need.binary].name))),
        )
    }

    pub(crate) fn loads(&self, name: &str) -> String {
        let needs = self.binary(name).needs.iter().filter(|need| !need.deferred);
        words(needs.map(|need| self.0.binaries[need.binary].name.clone()))
    }

    /// The sources of its objects, in link order.
    pub(crate) fn sources(&self, name: &str) -> String {
        words(self.binary(name).objects.iter().map(|&(node, object)| self.1[node][object].source.replace(".c", "")))
    }

    /// The codes of the errors, and those of the warnings with a `?`.
    pub(crate) fn findings(&self) -> String {
        let findings = self.0.diagnostics.iter().filter(|it| it.severity != Severity::Note);
        words(findings.map(|it| format!("{}{}", it.code.name(), if it.severity == Severity::Error { "" } else { "?" })))
    }
}

fn words(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}
