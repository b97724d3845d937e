//! Gives a finding its line and its chain of calls. The resolver knows only the source, and an object no more.

use opforge_base::NodeId;
use opforge_linkage::{Code, Diagnostic, Kind, Severity, last_identifier};
use opforge_scan::{Place, Reference};

use super::Scanned;
use super::ownership::Ownership;
use crate::reporter::Reporter;
use crate::workspace::Workspace;

impl Scanned {
    pub(crate) fn report(
        &self,
        workspace: &Workspace,
        reporter: &mut Reporter<'_>,
        hazards: impl IntoIterator<Item = Diagnostic>,
    ) {
        workspace.report(reporter, hazards.into_iter().filter_map(|hazard| self.locate(workspace, hazard)));
    }

    /// `None` if the scan shows that what the objects suggest is harmless.
    fn locate(&self, workspace: &Workspace, mut hazard: Diagnostic) -> Option<Diagnostic> {
        let place = hazard.place.as_ref().filter(|place| place.line.is_none());
        let Some(&(node, index)) = place.and_then(|place| self.by_path.get(&place.file)) else { return Some(hazard) };
        if hazard.code == Code::UnresolvedSymbol
            && let Some(found) = self.reference(index, hazard.name.as_deref().unwrap_or_default())
            && let Some(help) = self.unrelated_provider(workspace, node, found)
        {
            hazard.help = help;
        }
        if hazard.code == Code::SplitSingleton && hazard.certain && self.is_own_state(workspace, index, &hazard) {
            hazard.severity = Severity::Error;
        }
        self.locate_in(index, hazard)
    }

    /// Whether a hazard's variable is mutable and the project's own. An object shows neither, since a constant that is
    /// built at run time is in writable memory too.
    fn is_own_state(&self, workspace: &Workspace, index: usize, hazard: &Diagnostic) -> bool {
        let (facts, name) = (&self.scan.sources[index], bare(hazard.name.as_deref().unwrap_or_default()));
        let singletons = facts.singletons.iter().map(|singleton| (&singleton.name, &singleton.place));
        let variables = facts.definitions.iter().filter(|definition| !definition.constant);
        let mut mutable = singletons.chain(variables.map(|definition| (&definition.name, &definition.place)));
        mutable.any(|(own, place)| bare(own) == name && Ownership::new(workspace).is_own(&place.file))
    }

    /// As [`Self::locate`], for a hazard that is placed in the scan's source `index`.
    pub fn locate_in(&self, index: usize, mut hazard: Diagnostic) -> Option<Diagnostic> {
        let source = hazard.place.as_ref().map(|place| place.file.clone()).unwrap_or_default();
        let facts = &self.scan.sources[index];
        let name = hazard.name.clone().unwrap_or_default();
        let mut at = |place: &Place| hazard.place = Some(self.shown(place));
        match hazard.code {
            Code::InitOrder => facts.dynamic_initialiser.iter().for_each(at),
            Code::SplitSingleton => {
                for it in named(&facts.singletons, &name, |it| &it.name) {
                    at(&it.place);
                }
            }
            Code::DuplicateKernel => {
                if let Some(kernel) = named(&facts.kernels, &name, |it| &it.name).last() {
                    at(&kernel.used_at);
                    let same = self
                        .scan
                        .sources
                        .iter()
                        .flat_map(|facts| &facts.kernels)
                        .filter(|other| other.name == kernel.name);
                    if same.clone().count() > 1 && same.into_iter().all(|other| other.origin == kernel.origin) {
                        return None;
                    }
                }
            }
            _ => match self.reference(index, &name) {
                Some(found) => {
                    at(&found.place);
                    hazard.notes.splice(..0, self.chain(&source, found));
                }
                None => {
                    for it in named(&facts.definitions, &name, |it| &it.name) {
                        at(&it.place);
                    }
                }
            },
        }
        Some(hazard)
    }

    fn reference<'a>(&'a self, index: usize, name: &'a str) -> Option<&'a Reference> {
        let references = named(&self.scan.sources[index].references, name, |it| &it.name);
        references.max_by_key(|it| (it.name.as_ref() == name, it.certain))
    }

    /// How a use is reached through inline code, and where that code has it.
    fn chain(&self, source: &str, found: &Reference) -> Option<String> {
        let last = found.chain.last()?;
        let file = source.rsplit('/').next().unwrap_or(source);
        let steps = found.chain.iter().map(|step| &*step.name).chain([&*found.name]);
        let steps: Vec<&str> = [file].into_iter().chain(steps.map(short)).collect();
        Some(format!("reached through {}, at {}", steps.join(" → "), self.shown(&last.place)))
    }

    /// A build plans unrelated libraries apart, so its plan does not see that one of them has the definition.
    fn unrelated_provider(&self, workspace: &Workspace, user: NodeId, found: &Reference) -> Option<String> {
        let (layout, source) = (&workspace.layout, found.candidates.first()?.source);
        let provider = self.indices.position(|sources| sources.contains(&source))?;
        let are_related = layout.components().iter().any(|nodes| nodes.contains(&user) && nodes.contains(&provider));
        let (user, provider) = (&layout.nodes[user], &layout.nodes[provider]);
        let can_link = !matches!(provider.kind, Kind::Executable | Kind::Module);
        (can_link && !are_related).then(|| user.advise("deps", provider.declared_name()))
    }
}

/// The items that may be `name`, the likeliest last. Demanglers and the scan spell scopes differently.
fn named<'a, T>(items: &'a [T], name: &'a str, name_of: fn(&T) -> &str) -> impl Iterator<Item = &'a T> {
    let similar = items.iter().rev().filter(move |item| last_identifier(name_of(item)) == last_identifier(name));
    similar.chain(items.iter().rev().filter(move |item| name_of(item) == name))
}

/// Without template arguments, parameters and qualifiers, which demanglers and the scan spell differently.
fn bare(name: &str) -> String {
    let mut depth = 0usize;
    let mut plain = String::new();
    for character in name.chars() {
        match character {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(character),
            _ => {}
        }
    }
    // Microsoft's name for a function's static may start with the function's result.
    plain.replace(" const", "").rsplit(' ').next().unwrap_or_default().to_owned()
}

/// A destructor or an operator says little without its class.
fn short(name: &str) -> &str {
    let identifier = last_identifier(name);
    let Some(scope) = name.rfind(identifier).and_then(|start| name[..start].strip_suffix("::")) else { return name };
    match scope.rfind(last_identifier(scope)) {
        Some(start) if identifier.starts_with("operator") || identifier.starts_with('~') => &name[start..],
        _ => identifier,
    }
}
