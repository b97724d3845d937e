//! The device links of SYCL and of relocatable CUDA and HIP code.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use indexmap::{IndexMap, IndexSet};
use opforge_base::{Digest, Hasher};
use opforge_engine::{Action, Graph};
use opforge_linkage::Unit;
use opforge_toolchains::{Compile, DeviceLink, Language, Options, has_relocatable_device_code};
use rustc_hash::FxHashMap;

use super::{DEVICE_ARCHIVE, has_device_link, identify};
use crate::diagnostic::Fallible;
use crate::event::ActionKind;
use crate::plan::actions::add_action;
use crate::plan::outside::product;
use crate::plan::rules::{DeviceLinkRule, OptionsId, Purpose};
use crate::plan::{Context, Planner};

/// The inputs of one device link.
struct Group {
    language: Language,
    options: Options,
    /// Those of its first object.
    id: OptionsId,
    objects: IndexSet<Utf8PathBuf>,
}

impl Context {
    /// The binary's objects, in sets that agree on their language and device options.
    fn device_groups(&self, unit: &Unit) -> Fallible<Vec<Group>> {
        let parts = unit.parts.iter().filter(|part| !part.inherited);
        let compiles = parts.flat_map(|part| self.compiles(part.node));
        let mut groups = IndexMap::<Digest, Group>::new();
        let mut keys = FxHashMap::default();
        let mut first_cuda = None;
        for Compile { language, options, object, .. } in compiles {
            if language == Language::Cuda {
                first_cuda.get_or_insert(options);
            }
            if !has_device_link(language, options) {
                continue;
            }
            // nvlink links each architecture from the objects that have it.
            let key = keys.entry((std::ptr::from_ref(options), language)).or_insert_with(|| {
                let mut options = options.clone();
                options.cuda.archs.clear();
                self.device_command(language, &options)
            });
            let id = self.options_id(options);
            let new = || Group { language, options: options.clone(), id, objects: IndexSet::new() };
            let group = groups.entry(key.clone()?).or_insert_with(new);
            group.objects.insert(object.to_owned());
            let archs = &mut group.options.cuda.archs;
            if *archs != options.cuda.archs {
                let all: BTreeSet<String> = archs.drain(..).chain(options.cuda.archs.clone()).collect();
                archs.extend(all);
            }
        }

        let mut groups: Vec<Group> = groups.into_values().collect();
        let Some(options) = first_cuda else { return Ok(groups) };
        let objects = self.prebuilt_device_code(unit)?;
        match groups.iter_mut().find(|group| group.language == Language::Cuda) {
            Some(group) => group.objects.extend(objects),
            None if objects.is_empty() => {}
            None => {
                let id = self.options_id(options);
                groups.push(Group { language: Language::Cuda, options: options.clone(), id, objects });
            }
        }
        Ok(groups)
    }

    fn device_command(&self, language: Language, options: &Options) -> Result<Digest, opforge_toolchains::Error> {
        let blank = DeviceLink { language, objects: &[], output: "output".into(), options };
        self.toolchain.device_link(blank).map(|invocation| identify(&invocation))
    }

    /// The archives and objects from outside the project that hold relocatable CUDA code. nvcc adds its own.
    fn prebuilt_device_code(&self, unit: &Unit) -> Fallible<IndexSet<Utf8PathBuf>> {
        let externals = self.externals(&unit.nodes());
        if externals.flags.is_empty() {
            return Ok(IndexSet::new());
        }
        let kind = self.workspace.layout.nodes[unit.owners[0]].kind;
        let inputs = self.toolchain.link_inputs(&self.toolchain.link_query(product(kind), &externals)?)?;
        let is_runtime = |path: &Utf8PathBuf| path.file_stem().is_some_and(|name| name.contains("cudadevrt"));
        Ok(inputs.libraries.into_iter().filter(|path| !is_runtime(path) && has_relocatable_device_code(path)).collect())
    }
}

impl Planner<'_, '_> {
    pub(in crate::plan) fn add_device_links(&mut self, graph: &mut Graph, unit: &Unit) -> Fallible<()> {
        let context = self.context.clone();
        let owner = unit.owners[0];
        for Group { language, ref options, id, objects } in context.device_groups(unit)? {
            let command = context.device_command(language, options)?;
            let objects: Vec<Utf8PathBuf> = objects.into_iter().collect();
            let digest = Hasher::default()
                .field(command.to_string())
                .list(objects.iter().filter_map(|object| object.file_name()))
                .finish();
            let mut output = context.workspace.paths.object("device", digest);
            if context.toolchain.merges_objects(language, options)? {
                self.merged_objects.insert(output.clone(), objects.iter().cloned().collect());
            } else if language == Language::Hip {
                output.set_extension(DEVICE_ARCHIVE);
            }
            let file = context.file(graph, &output);
            if graph.producer(file).is_none() {
                let invocation = context.toolchain.device_link(DeviceLink {
                    language,
                    objects: &objects,
                    output: &output,
                    options,
                })?;
                let name = &context.workspace.layout.nodes[owner].name;
                let purpose = Purpose::DeviceLink(DeviceLinkRule {
                    target: name.clone(),
                    options: id,
                    objects: objects.clone(),
                    output: output.clone(),
                });
                let inputs = context.files(graph, &objects);
                let action =
                    context.runner.cacheable_command(graph, invocation, (language, purpose), inputs, vec![file]);
                let (cost, memory) = language.guess();
                // The output is named after its objects, so a name that no file has carries its history.
                let history_key =
                    context.file(graph, &context.workspace.paths.side_file(name, &format!(".{language:?}")));
                add_action(
                    graph,
                    ActionKind::DeviceLink,
                    name,
                    Action { cost, memory, history_key: Some(history_key), ..action },
                )?;
            }
            self.device_objects.entry(owner).or_default().push(output);
        }
        Ok(())
    }
}
