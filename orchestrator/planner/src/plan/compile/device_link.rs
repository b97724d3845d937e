//! The device links of SYCL and of relocatable CUDA and HIP code.

use camino::Utf8PathBuf;
use indexmap::{IndexMap, IndexSet};
use opforge_engine::{Action, Digest, Graph, Hasher};
use opforge_linkage::Unit;
use opforge_toolchains::{Compile, DeviceLink, Language};
use rustc_hash::FxHashMap;

use super::{DEVICE_ARCHIVE, has_device_link, identify};
use crate::diagnostic::Fallible;
use crate::event::ActionKind;
use crate::plan::Planner;
use crate::plan::rules::Purpose;

impl Planner<'_, '_> {
    /// One for each set of the binary's objects that agree on their language and device options.
    pub(in crate::plan) fn add_device_links(&mut self, graph: &mut Graph, unit: &Unit) -> Fallible<()> {
        let context = self.context.clone();
        let mut groups = IndexMap::<Digest, (Compile<'_>, IndexSet<Utf8PathBuf>)>::new();
        let mut commands = FxHashMap::default();
        let compiles = unit.parts.iter().filter(|part| !part.inherited).flat_map(|part| context.compiles(part.node));
        for compile in compiles.filter(|compile| has_device_link(compile.language, compile.options)) {
            let Compile { language, options, .. } = compile;
            let command = commands.entry((std::ptr::from_ref(options), language)).or_insert_with(|| {
                let blank = DeviceLink { language, objects: &[], output: "output".into(), options };
                context.toolchain.device_link(blank).map(|invocation| identify(&invocation))
            });
            groups
                .entry(command.clone()?)
                .or_insert_with(|| (compile, IndexSet::new()))
                .1
                .insert(compile.object.to_owned());
        }
        let owner = unit.owners[0];
        for (command, (Compile { language, options, .. }, objects)) in groups {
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
            let file = self.context.file(graph, &output);
            if graph.producer(file).is_none() {
                let invocation = context.toolchain.device_link(DeviceLink {
                    language,
                    objects: &objects,
                    output: &output,
                    options,
                })?;
                let purpose =
                    Purpose::DeviceLink([&output].into_iter().chain(&objects).map(ToString::to_string).collect());
                let inputs = context.files(graph, &objects);
                let action =
                    context.runner.cacheable_command(graph, invocation, (language, purpose), inputs, vec![file]);
                let name = &context.workspace.layout.nodes[owner].name;
                let (cost, memory) = language.guess();
                // The output is named after its objects, so a name that no file has carries its history.
                let history_key =
                    self.context.file(graph, &context.workspace.paths.side_file(name, &format!(".{language:?}")));
                self.add(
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
