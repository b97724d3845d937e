//! Adds the links of a plan.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::RealDisk;
use opforge_engine::{ActionId, Graph};
use opforge_linkage::{Abi, Binary, Kind, Need, Plan, Role, UnitId};
use opforge_toolchains::Link;

use super::actions::{add_action, command_of, decode, digest_of};
use super::builtin::Builtin;
use super::link_plan::{self, LinkPlan, OutsideFiles};
use super::outside::product;
use super::run_paths::{library_directories, run_paths};
use super::{Context, Planner};
use crate::component::Component;
use crate::diagnostic::Fallible;
use crate::event::ActionKind;

impl Planner<'_, '_> {
    pub(super) fn add_links(
        &mut self,
        graph: &mut Graph,
        step: ActionId,
        component: &Component,
        outdated: bool,
    ) -> Fallible<()> {
        let context = self.context.clone();
        let mut links: LinkPlan = match outdated {
            true => link_plan::estimate(&context, component).map_err(std::io::Error::other)?,
            false => decode(&RealDisk, &graph.path(graph[step].outputs[0]))?,
        };
        let missing = component.missing_providers(&links.plan, &self.needed);
        if !missing.is_empty() {
            self.missing_providers.extend(missing);
            return Ok(());
        }
        let errors = self.reporter.error_count();
        let hazards = std::mem::take(&mut links.plan.diagnostics);
        match &context.scanned {
            Some(scanned) => scanned.report(&context.workspace, self.reporter, hazards),
            None => context.workspace.report(self.reporter, hazards),
        }
        if self.reporter.error_count() > errors {
            return Ok(());
        }

        let binaries = &links.plan.binaries;
        let wanted = component.wanted(&links.plan, &self.needed);
        // The first library to load libstdc++ decides which one the SYCL runtime gets, so all look in its directory.
        let everything = context.externals(&component.compiled.iter().copied().collect::<Vec<_>>());
        let mut toolkits = context.toolchain.runtime_directories(&everything)?;
        let imports = component.compiled.iter().filter_map(|node| context.workspace.imports.get(node));
        toolkits.extend(
            imports.filter(|_| context.workspace.target.is_windows()).flat_map(|it| it.found.dll_directories.clone()),
        );
        let directories: Vec<_> = links.outsides.iter().map(library_directories).collect();
        for &index in &wanted {
            let directories = links.outside_of[index].map_or(&[][..], |outside| &directories[outside]);
            let run_paths = run_paths(&context.workspace, &binaries[index], toolkits.iter().chain(directories))?;
            self.add_link(graph, component, &links, index, &run_paths)?;
        }
        if context.workspace.target.is_windows() {
            let images = wanted.iter().map(|&index| context.output(&binaries[index])).collect();
            let name = &context.workspace.layout.nodes[component.first()].name;
            self.add_runtime_search(graph, name, images, toolkits, &links.outsides)?;
        }
        Ok(())
    }

    fn add_link(
        &mut self,
        graph: &mut Graph,
        component: &Component,
        links: &LinkPlan,
        index: UnitId,
        run_paths: &[String],
    ) -> Fallible<()> {
        let context = self.context.clone();
        let (workspace, plan) = (&context.workspace, &links.plan);
        let (paths, abi) = (&workspace.paths, workspace.layout.abi);
        let binary = &plan.binaries[index];
        let unknown = OutsideFiles::default();
        let outside = links.outside_of[index].map_or(&unknown, |outside| &links.outsides[outside]);
        let mut externals = context.externals_of(component, plan, index);
        externals.needs_only_runtime = outside.needs_only_runtime;
        externals.flags.extend(outside.indirect.iter().cloned());
        externals.flags.extend(crate::python::module_link_flags(workspace, &binary.name));
        let objects = self.add_link_objects(graph, component, plan, binary)?;

        // On ELF a body leaves its family's symbols to the loader, and for mingw its glue stands in for them.
        let delayed = binary.needs.iter().filter(|need| need.deferred && abi == Abi::Msvc && !need.symbols.is_empty());
        let linked = binary.needs.iter().filter(|need| !need.deferred).chain(delayed.clone());
        let mut libraries: Vec<Utf8PathBuf> =
            linked.map(|need| paths.interface(&plan.binaries[need.binary].name)).collect();
        let is_deferred = |need: &Need| need.deferred && !need.symbols.is_empty();
        let is_open = abi == Abi::Linux && (!binary.undefined.is_empty() || binary.needs.iter().any(is_deferred));
        let has_loader_stub = is_open && outside.linker_judges;
        if has_loader_stub {
            libraries.push(context.add_loader_stub(graph, plan, binary)?);
        }
        let delayed: Vec<String> = delayed.map(|need| context.file_name(&plan.binaries[need.binary])).collect();
        let keep: Vec<String> = binary.needs.iter().filter_map(|need| need.keep.clone()).collect();
        let filter = context.body_file_name(plan, binary);

        let is_needed = || plan.binaries.iter().flat_map(|other| &other.needs).any(|need| need.binary == index);
        let is_imported = binary.kind == Kind::Shared || binary.kind == Kind::Module && is_needed();

        let (output, exports) = (context.output(binary), context.add_export_list(graph, plan, binary)?);
        let link = Link {
            product: product(binary.kind),
            output: &output,
            stem: &paths.side_file(&binary.name, ""),
            objects: &objects,
            libraries: &libraries,
            exports: exports.as_deref(),
            keep: &keep,
            delayed: &delayed,
            filter: filter.as_deref(),
            allow_undefined: is_open && !has_loader_stub,
            names_itself: has_loader_stub || is_imported,
            wrapped: &binary.wrapped,
            run_paths,
            externals: &externals,
            debug: workspace.project.debug,
        };
        let export_file = context.add_interface(graph, binary, is_imported, &link)?;
        let link = Link { exports: export_file.as_deref().or(link.exports), ..link };

        let inputs = objects.iter().chain(&outside.files).map(Utf8PathBuf::as_path).chain(link.exports);
        let invocation = context.toolchain.link(&link)?;
        // Unless the user's flags have a say in it, /DEBUG puts a PDB beside the image.
        let moves_pdb = externals.flags.iter().any(|flag| {
            ["/pdb:", "/debug:", "-pdb:", "-debug:"].iter().any(|start| flag.to_lowercase().starts_with(start))
        });
        let pdb = (abi == Abi::Msvc && workspace.project.debug && !moves_pdb).then(|| output.with_extension("pdb"));
        let mut action = context.command(graph, invocation, inputs, [&output].into_iter().chain(&pdb));
        // A binary depends on what it imports from an interface and not on the rest, unless a library of the user's
        // may import something that the plan did not see.
        let sees_all = outside.complete && externals.flags.is_empty();
        if sees_all { &mut action.after } else { &mut action.inputs }.extend(context.files(graph, &libraries));
        let (mut imports, mut counts) = (Vec::new(), Vec::new());
        for need in &binary.needs {
            let provider = &plan.binaries[need.binary];
            let exports = need.symbols.iter().filter_map(|name| provider.export(name));
            imports.extend(exports.map(|it| (&it.name, it.class, it.size, provider.binding_of(&it.name))));
            counts.push((context.file_name(provider), need.symbols.len()));
        }
        if let Some(command) = command_of(&mut action) {
            command.salt = Some(digest_of(&(imports, counts)));
        }
        add_action(graph, ActionKind::Link, &binary.name, action)?;

        if binary.kind == Kind::Shared && binary.role != Role::Body {
            context.add_plain_name(graph, &binary.name, &output)?;
        }
        if binary.owners.is_empty() {
            let parts = if let Role::Front(body) = binary.role { &plan.binaries[body].parts } else { &binary.parts };
            self.add_artifact(component.nodes[parts[0]], &binary.name, &output);
        }
        for node in component.global(&binary.owners) {
            self.add_artifact(node, &workspace.layout.nodes[node].name, &output);
        }
        Ok(())
    }
}

impl Context {
    fn output(&self, binary: &Binary) -> Utf8PathBuf {
        self.workspace.artifact(&binary.name, binary.kind).unwrap_or_default()
    }

    pub(super) fn file_name(&self, binary: &Binary) -> String {
        self.output(binary).file_name().unwrap_or("").to_owned()
    }

    /// `None` unless `binary` is a front.
    pub(super) fn body_file_name(&self, plan: &Plan, binary: &Binary) -> Option<String> {
        if let Role::Front(body) = binary.role { Some(self.file_name(&plan.binaries[body])) } else { None }
    }

    /// Beside `libNAME.so.1`, adds the link `libNAME.so` that `-lNAME` looks for.
    fn add_plain_name(&self, graph: &mut Graph, name: &str, versioned: &Utf8Path) -> Fallible<()> {
        let paths = &self.workspace.paths;
        let Some(plain) = paths.artifact(name, Kind::Shared).filter(|plain| plain != versioned) else { return Ok(()) };
        let builtin = Builtin::Symlink(versioned.file_name().unwrap_or("").to_owned());
        self.add_builtin(graph, name, &builtin, Some(versioned), &plain)
    }
}
