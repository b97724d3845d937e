//! Adds the links of a plan.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_engine::{ActionId, Graph, RealDisk};
use opforge_linkage::{Binary, Format, Kind, Role};
use opforge_toolchains::{Link, Target};

use super::Planner;
use super::actions::{command_of, decode, digest_of};
use super::builtin::Builtin;
use super::compile::DEVICE_ARCHIVE;
use super::link_plan::{self, LinkPlan, OutsideFiles};
use super::outside::product;
use crate::component::Component;
use crate::diagnostic::Fallible;
use crate::event::ActionKind;
use crate::workspace::Workspace;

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
            true => link_plan::suppose(&context, component, &RealDisk).map_err(std::io::Error::other)?,
            false => decode(&RealDisk, &graph.path(graph[step].outputs[0]))?,
        };
        let errors = self.reporter.error_count();
        context.workspace.report(self.reporter, std::mem::take(&mut links.plan.diagnostics));
        if self.reporter.error_count() > errors {
            return Ok(());
        }

        let binaries = &links.plan.binaries;
        let is_needed = |binary: &Binary| binary.owners.iter().any(|&node| self.needed[component.nodes[node]]);
        let mut wanted: IndexSet<usize> = (0..binaries.len()).filter(|&index| is_needed(&binaries[index])).collect();
        let mut next = 0;
        while let Some(&index) = wanted.get_index(next) {
            wanted.extend(binaries[index].needs.iter().map(|need| need.binary));
            wanted.extend(if let Role::Front(body) = binaries[index].role { Some(body) } else { None });
            next += 1;
        }
        // The first library to load libstdc++ decides which one the SYCL runtime gets, so all look in its folder.
        let everything = context.externals(&component.compiled.iter().copied().collect::<Vec<_>>());
        let mut toolkits = context.toolchain.runtime_folders(&everything)?;
        let imports = component.compiled.iter().filter_map(|node| context.workspace.imports.get(node));
        toolkits.extend(
            imports.filter(|_| context.workspace.target.is_windows()).flat_map(|it| it.found.dll_folders.clone()),
        );
        let folders: Vec<_> = links.outsides.iter().map(library_folders).collect();
        for &index in &wanted {
            let folders = links.outside_of[index].map_or(&[][..], |outside| &folders[outside]);
            let run_paths = run_paths(&binaries[index], toolkits.iter().chain(folders), &context.workspace);
            self.add_link(graph, component, &links, index, &run_paths)?;
        }
        if context.workspace.target.is_windows() {
            let images = wanted.iter().map(|&index| self.output(&binaries[index])).collect();
            let name = &context.workspace.layout.nodes[component.nodes[0]].name;
            self.add_runtime_search(graph, name, images, toolkits, &links.outsides)?;
        }
        Ok(())
    }

    fn output(&self, binary: &Binary) -> Utf8PathBuf {
        self.context.workspace.artifact(&binary.name, binary.kind).unwrap_or_default()
    }

    pub(super) fn file_name(&self, binary: &Binary) -> String {
        self.output(binary).file_name().unwrap_or("").to_owned()
    }

    fn add_link(
        &mut self,
        graph: &mut Graph,
        component: &Component,
        links: &LinkPlan,
        index: usize,
        run_paths: &[String],
    ) -> Fallible<()> {
        let context = self.context.clone();
        let (workspace, plan) = (&context.workspace, &links.plan);
        let (paths, format) = (&workspace.paths, workspace.layout.format);
        let binary = &plan.binaries[index];
        let unknown = OutsideFiles::default();
        let outside = links.outside_of[index].map_or(&unknown, |outside| &links.outsides[outside]);
        let externals = context.externals_of(component, plan, index);

        let own = binary.objects.iter().map(|&(node, object)| &context.objects[component.nodes[node]][object]);
        let device = binary.parts.iter().filter_map(|&node| self.device_objects.get(&component.nodes[node])).flatten();
        // An output that holds the host code of its objects takes the place of the first.
        let (merged, device): (Vec<_>, Vec<_>) = device.partition(|path| self.merged_objects.contains_key(*path));
        let holder_of = |object| merged.iter().copied().find(|path| self.merged_objects[*path].contains(object));
        let (own, device) = (own.map(|object| holder_of(object).unwrap_or(object)), device.into_iter());
        // A device object registers its kernels, which the other initialisers may launch.
        let (archives, device): (Vec<_>, Vec<_>) = device.partition(|path| path.as_str().ends_with(DEVICE_ARCHIVE));
        let mut objects: Vec<Utf8PathBuf> =
            device.into_iter().chain(own).chain(archives).collect::<IndexSet<_>>().into_iter().cloned().collect();
        objects.extend(self.add_glue(graph, plan, binary)?);

        // On ELF a body leaves its family's symbols to the loader, and for mingw its glue stands in for them.
        let delayed =
            binary.needs.iter().filter(|need| need.deferred && format == Format::Msvc && !need.symbols.is_empty());
        let linked = binary.needs.iter().filter(|need| !need.deferred).chain(delayed.clone());
        let mut libraries: Vec<Utf8PathBuf> =
            linked.map(|need| paths.interface(&plan.binaries[need.binary].name)).collect();
        // Unless the plan has seen every input, and so has missed no symbol, the linker must still be able to judge.
        let is_judged = binary.role != Role::Body || !outside.complete;
        if is_judged && binary.role == Role::Body && format == Format::Elf {
            libraries.push(self.add_deferred_stub(graph, plan, binary)?);
        }
        let delayed: Vec<String> = delayed.map(|need| self.file_name(&plan.binaries[need.binary])).collect();
        let keep: Vec<String> = binary.needs.iter().filter_map(|need| need.keep.clone()).collect();
        let filter =
            if let Role::Front(body) = binary.role { Some(self.file_name(&plan.binaries[body])) } else { None };

        let (output, exports) = (self.output(binary), self.add_export_list(graph, plan, binary)?);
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
            allow_undefined: binary.kind == Kind::Module || !is_judged,
            run_paths,
            externals: &externals,
            debug: workspace.debug,
        };
        let export_file = self.add_interface(graph, binary, &link)?;
        let link = Link { exports: export_file.as_deref().or(link.exports), ..link };

        let inputs = objects.iter().chain(&outside.files).map(Utf8PathBuf::as_path).chain(link.exports);
        let invocation = context.toolchain.link(&link)?;
        // Unless the user's flags have a say in it, /DEBUG puts a PDB beside the image.
        let moves_pdb = externals.flags.iter().any(|flag| {
            ["/pdb:", "/debug:", "-pdb:", "-debug:"].iter().any(|start| flag.to_lowercase().starts_with(start))
        });
        let pdb = (format == Format::Msvc && workspace.debug && !moves_pdb).then(|| output.with_extension("pdb"));
        let mut action = self.context.command(
            graph,
            invocation,
            self.context.files(graph, inputs),
            self.context.files(graph, [&output].into_iter().chain(&pdb)),
        );
        // A binary depends on what it imports from an interface and not on the rest, unless a library of the user's
        // may import something that the plan did not see.
        let sees_all = outside.complete && externals.flags.is_empty();
        if sees_all { &mut action.after } else { &mut action.inputs }.extend(self.context.files(graph, &libraries));
        let imports = binary
            .needs
            .iter()
            .flat_map(|need| need.symbols.iter().filter_map(|name| plan.binaries[need.binary].export(name)));
        let imports: Vec<_> = imports.map(|export| (&export.name, export.class, export.size)).collect();
        let counts: Vec<_> =
            binary.needs.iter().map(|need| (self.file_name(&plan.binaries[need.binary]), need.symbols.len())).collect();
        if let Some(command) = command_of(&mut action) {
            command.salt = Some(digest_of(&(imports, counts)));
        }
        self.add(graph, ActionKind::Link, &binary.name, action)?;

        if binary.kind == Kind::Shared && binary.role != Role::Body {
            self.add_plain_name(graph, &binary.name, &output)?;
        }
        if binary.role == Role::Body {
            self.add_artifact(component.nodes[binary.parts[0]], &binary.name, &output);
        }
        for node in component.global(&binary.owners) {
            self.add_artifact(node, &workspace.layout.nodes[node].name, &output);
        }
        Ok(())
    }

    /// Beside `libNAME.so.1`, adds the link `libNAME.so` that `-lNAME` looks for.
    fn add_plain_name(&mut self, graph: &mut Graph, name: &str, versioned: &Utf8Path) -> Fallible<()> {
        let paths = &self.context.workspace.paths;
        let Some(plain) = paths.artifact(name, Kind::Shared).filter(|plain| plain != versioned) else { return Ok(()) };
        let builtin = Builtin::Symlink(versioned.file_name().unwrap_or("").to_owned());
        let action = self.context.runner.builtin(graph, &builtin, self.context.files(graph, [versioned]), &plain);
        self.add(graph, ActionKind::Plan, name, action).map(drop)
    }
}

/// The folders of its shared libraries that the loader would not look in.
fn library_folders(outside: &OutsideFiles) -> Vec<Utf8PathBuf> {
    let is_shared =
        |file: &&Utf8PathBuf| file.file_name().is_some_and(|name| name.ends_with(".so") || name.contains(".so."));
    let folders = outside.files.iter().filter(is_shared).filter_map(|file| file.parent()?.canonicalize_utf8().ok());
    // The loader knows the system's folders, and a toolkit's stubs must never stand in for the driver.
    let is_wanted = |folder: &Utf8PathBuf| {
        let is_system = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|system| {
            let rest = folder.strip_prefix(system).map(Utf8Path::as_str);
            rest.is_ok_and(|rest| {
                rest.is_empty()
                    || rest.starts_with("gcc")
                    || rest.ends_with("-linux-gnu")
                    || rest.ends_with("-linux-musl")
            })
        });
        !is_system && !folder.ends_with("stubs")
    };
    folders.filter(is_wanted).collect()
}

/// Where an ELF binary finds its libraries with no library path set.
fn run_paths<'a>(
    binary: &Binary,
    folders: impl Iterator<Item = &'a Utf8PathBuf>,
    workspace: &Workspace,
) -> Vec<String> {
    if let Some(wheel) = workspace.wheel.as_ref().filter(|_| binary.kind != Kind::Executable) {
        return wheel.run_paths(workspace, &binary.name, folders);
    }
    let own = if binary.kind == Kind::Executable { "$ORIGIN/../lib" } else { "$ORIGIN" };
    let found = folders.filter(|_| workspace.target == Target::host());
    [own.to_owned()]
        .into_iter()
        .chain(workspace.project.run_paths.iter().flatten().cloned())
        .chain(found.map(Utf8PathBuf::to_string))
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect()
}
