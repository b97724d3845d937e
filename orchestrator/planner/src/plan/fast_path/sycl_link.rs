//! Runs the stages of a SYCL device link.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::Disk;
use opforge_engine::{Command, FastPath, FileId, Graph, Round, Step};
use opforge_toolchains::sycl::{LinkStages, have_same_code, link_groups};
use opforge_toolchains::{Declined, DeviceLink, Language, Stage};

use super::{Planning, Role, Run, Stop, copy};
use crate::plan::actions::decode;
use crate::plan::builtin::Builtin;
use crate::plan::rules::{DeviceLinkRule, Runner};

pub(super) struct SyclLink<'a> {
    pub runner: &'a Runner,
    pub rule: DeviceLinkRule,
}

impl Planning<'_> {
    fn link_in_stages(&self, stages: &LinkStages, objects: &[Utf8PathBuf], output: &Utf8Path) -> Result<(), Stop> {
        let is_divided = objects.len() > 1 && stages.may_link_apart();
        let listings: Vec<Stage> = objects.iter().filter(|_| is_divided).map(|it| stages.list_symbols(it)).collect();
        let unbundled = objects.iter().map(|object| stages.unbundle(object));
        self.need(self.round(unbundled.chain(listings.iter().cloned())))?;

        let mut members = vec![(0..objects.len()).collect()];
        if is_divided {
            let text = |listing: &Stage| Ok(String::from_utf8_lossy(&self.read(&listing.outputs[0])?).into_owned());
            members = link_groups(&listings.iter().map(text).collect::<Result<Vec<_>, Declined>>()?);
        }
        let paths = |members: &Vec<usize>| members.iter().map(|&index| &*objects[index]).collect::<Vec<_>>();
        let groups: Vec<_> = members.iter().flat_map(|members| stages.groups(&paths(members))).collect();
        self.need(self.round(groups.iter().map(|group| group.stage.clone())))?;

        let mut tables = Vec::new();
        for group in &groups {
            let table = decode(self.disk, self.runner.paths.absolute(&group.stage.outputs[0]).as_ref());
            tables.push((group, table.map_err(|_| "its stages fail on a probe")?));
        }
        let (commands, fat_binaries) = stages.finish(tables, output);
        let mut last = self.round(commands);
        for fat in fat_binaries {
            let (inputs, output) =
                ([&[fat.model.clone(), fat.spirv.clone()], &fat.binaries[..]].concat(), fat.output.clone());
            last.needed.push(self.builtin(&Builtin::FatBinary(fat), &inputs, &output));
        }
        self.need(Round { is_last: true, ..last })
    }

    /// The stages that make of a probe what the driver makes.
    fn probe_link(&self) -> Result<Arc<LinkStages>, Stop> {
        let (planning, Runner { toolchain, memos, paths, .. }) = (Planning { role: Role::Probe, ..*self }, self.runner);
        let (language, options) = (Language::Sycl, self.runner.options(self.options));
        let command = |objects, output| {
            toolchain.device_link(DeviceLink { language, objects, output, options }).map_err(|_| "it has no command")
        };
        let bare = toolchain.probe_options(options);
        let directory = self.probe_directory(&bare, &command(&[], "output".into())?.argv)?;
        let path =
            |suffix: &str| directory.join(format!("probe-{}{suffix}", directory.file_name().unwrap_or_default()));
        let (objects, output) = ([path(".o")], path(".linked.o"));
        planning.need(planning.round([planning.compile_probe(&bare, &objects[0])?]))?;
        if !self.is_made(&objects[0]) {
            return Err("a probe does not compile with these flags".into());
        }

        let mut stages = memos.links.get(&directory, || {
            let link = DeviceLink { language, objects: &objects, output: &output, options };
            toolchain.link_stages(link, &self.command.environment, &paths.stages())
        })?;
        let driver = Stage::of_driver(command(&objects, &output)?, objects[0].clone(), &output);
        let driver = Stage { inputs: [driver.inputs, stages.programs()].concat(), ..driver };
        let early = || planning.round([driver.clone()]).needed;
        for name in [".by-device.o", ".whole.o"] {
            match planning.link_in_stages(&stages, &objects, &path(name)) {
                Err(Stop::Wait(round)) => return Err(Stop::Wait(Box::new(Round { early: early(), ..*round }))),
                other => other?,
            }
            planning.need(planning.round([driver.clone()]))?;
            if have_same_code(&self.read(&output)?, &self.read(&stages.wrapped(&path(name)))?) {
                return Ok(stages);
            }
            if !stages.splits_devices || !stages.runs_ocloc() {
                break;
            }
            if memos.is_first_note(directory.clone()) {
                tracing::info!("ocloc runs once for all the devices, since a probe comes out otherwise for each alone");
            }
            Arc::make_mut(&mut stages).splits_devices = false;
        }
        Err("its stages do not make of a probe what it makes".into())
    }
}

impl SyclLink<'_> {
    fn plan(&self, planning: &Planning<'_>) -> Result<(), Stop> {
        planning.require_stages()?;
        let stages = planning.probe_link()?;
        planning.link_in_stages(&stages, &self.rule.objects, &self.rule.output)?;
        self.runner.memos.links.get(&self.rule.output, || Ok(LinkStages::clone(&stages)))?;
        Ok(())
    }
}

impl FastPath for SyclLink<'_> {
    fn next(&self, disk: &dyn Disk, command: &Command, graph: &Graph, is_done: &dyn Fn(FileId) -> bool) -> Step {
        let (runner, language, options) = (self.runner, Language::Sycl, self.rule.options);
        let (subject, role) = (self.rule.target.as_str(), Role::Stage);
        let planning = Planning { runner, disk, command, graph, is_done, language, options, subject, role };
        planning.conclude(self.plan(&planning), "the driver links the device code")
    }

    fn take(&self, disk: &dyn Disk, _: &Command, printed: &[u8], _: Run<'_>) -> Option<Vec<u8>> {
        let stages = self.runner.memos.links.known(&self.rule.output)?;
        copy(self.runner, disk, &stages.wrapped(&self.rule.output), &self.rule.output)?;
        Some([stages.warnings.as_bytes(), printed].concat())
    }
}
