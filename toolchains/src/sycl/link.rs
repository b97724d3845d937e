//! The stages of a SYCL device link.
//!
//! Each object's bitcode is unbundled. For each target, each group of objects is linked and split into images. Each
//! image is translated to SPIR-V, and perhaps compiled for each GPU. Last, all the images are wrapped in one object.

use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::Hasher;
use serde::{Deserialize, Serialize};

use super::ocloc;
use super::plan::{Plan, UNKNOWN, Words, has, placed, program, temporary, temporary_of, value};
use crate::intent::{DeviceLink, Invocation, Variables};
use crate::stage::{Declined, Stage, StageWork, guess};
use crate::tool::{operand, words};
use crate::toolchain::Toolchain;

/// The driver's commands, which serve any objects that are linked with the same options.
#[derive(Clone)]
pub struct LinkStages {
    /// Holds a directory for each object, and for each link's output.
    root: Utf8PathBuf,
    unbundler: Words,
    targets: Vec<Target>,
    /// The last of them writes the object.
    wrapper: Vec<Words>,
    /// Whether ocloc runs once for each GPU, and not once for all.
    pub splits_devices: bool,
    /// What the driver itself would print.
    pub warnings: String,
}

/// The commands for one of `-fsycl-targets`. The strings are names of temporary files.
#[derive(Clone)]
struct Target {
    /// For each object. They leave `bitcode`.
    convert: Vec<Words>,
    bitcode: String,
    /// For each group. They leave `table`.
    link: Vec<Words>,
    table: String,
    /// For each image.
    steps: Vec<Step>,
    /// What the wrapper reads.
    final_table: String,
}

#[derive(Clone)]
struct Step {
    command: Words,
    input: String,
    extension: String,
}

/// Objects that are linked together, for one target.
pub struct Group {
    target: usize,
    directory: Utf8PathBuf,
    /// Its output is a packed [`ImageTable`].
    pub stage: Stage,
}

/// What sycl-post-link made.
#[derive(Serialize, Deserialize)]
pub struct ImageTable {
    heading: String,
    pub images: Vec<Image>,
}

/// The contents of the files in a row of the table: the code first, then its properties and symbols.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Image(Vec<serde_bytes::ByteBuf>);

/// The inputs of [`assemble_fat_binary`](super::assemble_fat_binary), and where its result goes.
#[derive(Serialize, Deserialize)]
pub struct FatBinary {
    pub model: Utf8PathBuf,
    pub spirv: Utf8PathBuf,
    pub binaries: Vec<Utf8PathBuf>,
    pub output: Utf8PathBuf,
}

impl ImageTable {
    /// `read` gives the content of a file that the table's `text` names.
    pub fn read(text: &str, mut read: impl FnMut(&Utf8Path) -> std::io::Result<Vec<u8>>) -> std::io::Result<Self> {
        let mut lines = text.lines();
        let heading = lines.next().unwrap_or_default().to_owned();
        let mut images = Vec::new();
        for row in lines {
            let files = row.split('|').map(|path| read(path.into()).map(Into::into));
            images.push(Image(files.collect::<Result<_, _>>()?));
        }
        Ok(Self { heading, images })
    }
}

impl Toolchain {
    /// `link` must have one object, which exists. `environment` is that of the driver's command.
    pub fn link_stages(
        &self,
        link: DeviceLink<'_>,
        environment: &Variables,
        root: &Utf8Path,
    ) -> Result<LinkStages, Declined> {
        let driver = Invocation { environment: environment.clone(), ..self.device_link(link).map_err(|_| UNKNOWN)? };
        let Plan { commands, warnings } = Plan::ask(&driver, &self.directory, "-output=")?;
        let (unbundler, mut rest) = commands.split_first().ok_or(UNKNOWN)?;
        let mut targets = Vec::new();
        while let Some(end) = rest.iter().position(|command| has(command, "-replace=Code,Code")) {
            targets.push(Target::parse(&rest[..=end])?);
            rest = &rest[end + 1..];
        }
        let has_one_input = unbundler.iter().filter(|word| word.starts_with("-input=")).count() == 1;
        let is_known = has(unbundler, "-unbundle")
            && has_one_input
            && !targets.is_empty()
            && matches!(rest, [wrapper, last] if program(wrapper) == "clang-offload-wrapper" && has(last, "-o"));
        if !is_known {
            return Err(UNKNOWN);
        }
        if root.as_str().contains(['|', ',']) {
            return Err("sycl-post-link cannot take a build directory with `|` or `,` in its name");
        }
        let (root, unbundler, wrapper) = (root.to_owned(), unbundler.clone(), rest.to_vec());
        Ok(LinkStages { root, unbundler, targets, wrapper, splits_devices: true, warnings })
    }
}

impl Target {
    fn parse(commands: &[Words]) -> Result<Self, Declined> {
        let find = |name: &str| commands.iter().position(|command| program(command) == name).ok_or(UNKNOWN);
        let (start, end) = (find("llvm-link")?, find("sycl-post-link")?);
        let (Some(link), [extract, steps @ .., replace]) = (commands.get(start..=end), &commands[end + 1..]) else {
            return Err(UNKNOWN);
        };
        // With more, the link has a library of the user's.
        let bitcode: Vec<&str> = link[0].iter().filter_map(|word| temporary(word)).collect();
        if !has(extract, "-extract=Code") || bitcode.len() != 2 || steps.is_empty() {
            return Err(UNKNOWN);
        }
        Ok(Self {
            convert: commands[..start].to_vec(),
            bitcode: bitcode[0].to_owned(),
            link: link.to_vec(),
            table: temporary_of(&commands[end], "-o")?,
            steps: steps.iter().map(|command| Step::parse(command)).collect::<Result<_, _>>()?,
            final_table: temporary_of(replace, "-o")?,
        })
    }
}

impl Step {
    /// llvm-foreach is left out, since it keeps a whole core busy while it waits.
    fn parse(foreach: &[String]) -> Result<Self, Declined> {
        let start = foreach.iter().position(|word| word == "--").filter(|_| program(foreach) == "llvm-foreach");
        let command = foreach[start.ok_or(UNKNOWN)? + 1..].to_vec();
        if !command.first().is_some_and(|program| Utf8Path::new(program).is_absolute()) {
            return Err("the driver finds no compiler for the devices, such as ocloc");
        }
        let extension = foreach.iter().find_map(|word| word.strip_prefix("--out-ext=")).ok_or(UNKNOWN)?.to_owned();
        Ok(Self { command, input: temporary_of(foreach, "--in-replace=")?, extension })
    }

    /// The output is named after the command, so that those of several GPUs and options stand side by side.
    fn stage(&self, name: String, command: &[String], input: &Utf8Path, size: usize) -> Stage {
        let blank = placed(command, |name| (name == self.input).to_string().into());
        let digest = Hasher::default().list(&blank).list(input.file_name()).finish();
        let output = input.with_file_name(format!("{digest:.14}.{}", self.extension));
        let place = |name: &str| if name == self.input { input } else { &output }.to_owned();
        let is_translation = self.extension == "spv";
        Stage {
            name: if is_translation { String::new() } else { name },
            commands: vec![placed(command, place)],
            inputs: vec![input.to_owned()],
            outputs: vec![output.clone()],
            movable: Some(vec![input.to_owned(), output]),
            guess: if is_translation { guess(0.1, 256) } else { guess(0.2 + size as f64 / 100e3, 1024) },
            ..Stage::default()
        }
    }
}

impl LinkStages {
    fn directory_of(&self, file: &Utf8Path) -> Utf8PathBuf {
        self.root.join(file.file_name().unwrap_or_default())
    }

    /// Where an object's unbundled files are. Links for other targets have their own.
    fn unbundled(&self, object: &Utf8Path) -> Utf8PathBuf {
        let commands = self.targets.iter().flat_map(|target| target.convert.iter().flatten());
        let targets = self.unbundler.iter().filter(|word| word.starts_with("-targets="));
        self.directory_of(object).join(format!("{:.8}", Hasher::default().list(targets.chain(commands)).finish()))
    }

    /// Takes the device code out of `object`.
    pub fn unbundle(&self, object: &Utf8Path) -> Stage {
        let (directory, mut scratch) = (self.unbundled(object), Vec::new());
        let converters = self.targets.iter().flat_map(|target| &target.convert);
        let mut place = |name: &str| {
            scratch.push(directory.join(name));
            directory.join(name)
        };
        let mut commands: Vec<Words> =
            [&self.unbundler].into_iter().chain(converters).map(|command| placed(command, &mut place)).collect();
        for word in commands[0].iter_mut().filter(|word| word.starts_with("-input=")) {
            *word = format!("-input={object}");
        }
        let outputs: Vec<_> = self.targets.iter().map(|target| directory.join(&target.bitcode)).collect();
        scratch.retain(|path| !outputs.contains(path));
        Stage { commands, inputs: vec![object.to_owned()], outputs, scratch, ..Stage::default() }
    }

    /// Whether the images of objects that share no device code are the same apart as together.
    pub fn may_link_apart(&self) -> bool {
        let splits = |post_link: &Words| {
            let by_source = ["-split=auto", "-split=source", "-split=kernel"].iter().any(|mode| has(post_link, mode));
            by_source && has(post_link, "-emit-only-kernels-as-entry-points")
        };
        self.targets.iter().all(|target| target.link.last().is_some_and(splits))
    }

    /// Its output is the listing for [`link_groups`](super::link_groups).
    pub fn list_symbols(&self, object: &Utf8Path) -> Stage {
        let (inputs, output) = (self.unbundle(object).outputs, self.unbundled(object).join("symbols"));
        let mut command = words![Utf8Path::new(&self.unbundler[0]).with_file_name("llvm-nm"), "-m", "-g", "--quiet"];
        command.extend(inputs.iter().map(|input| operand(input)));
        let stdout = Some(output.clone());
        Stage { commands: vec![command], stdout, inputs, outputs: vec![output], ..Stage::default() }
    }

    /// One for each target. There must be an object.
    pub fn groups(&self, objects: &[&Utf8Path]) -> Vec<Group> {
        let group = |(index, target): (usize, &Target)| {
            let inputs: Vec<_> = objects.iter().map(|object| self.unbundled(object).join(&target.bitcode)).collect();
            let names = objects.iter().filter_map(|object| object.file_name());
            let digest = Hasher::default().list(names).list(target.link.iter().flatten()).finish();
            let directory = self.unbundled(objects[0]).join(format!("{digest:.14}"));
            let mut scratch = Vec::new();
            let mut commands = Vec::new();
            for command in &target.link {
                let mut words = Vec::new();
                for word in command {
                    if temporary(word) == Some(&target.bitcode) {
                        words.extend(inputs.iter().map(|input| operand(input)));
                        continue;
                    }
                    scratch.extend(temporary(word).map(|name| directory.join(name)));
                    words.extend(placed(std::slice::from_ref(word), |name| directory.join(name)));
                }
                commands.push(words);
            }
            let is_library = |word: &&String| word.starts_with('/') && word.ends_with(".bc");
            let libraries = target.link.iter().flatten().filter(is_library).map(Utf8PathBuf::from);
            let stage = Stage {
                name: "split into images".to_owned(),
                commands,
                inputs: inputs.iter().cloned().chain(libraries).collect(),
                outputs: vec![directory.join("images")],
                scratch,
                work: StageWork::Split(directory.join(&target.table)),
                movable: Some(vec![self.root.clone()]),
                guess: guess(0.5 * objects.len() as f64, 512),
                ..Stage::default()
            };
            Group { target: index, directory, stage }
        };
        self.targets.iter().enumerate().map(group).collect()
    }

    /// The compilers for the devices, which the driver finds by itself.
    pub fn programs(&self) -> Vec<Utf8PathBuf> {
        self.targets.iter().flat_map(|target| &target.steps).map(|step| step.command[0].clone().into()).collect()
    }

    /// Whether [`Self::splits_devices`] makes a difference.
    pub fn runs_ocloc(&self) -> bool {
        self.targets
            .iter()
            .flat_map(|target| &target.steps)
            .any(|step| !ocloc::for_each_device(&step.command).is_empty())
    }

    /// All that is left once the groups are split. The last stage's output is the result of the link to `output`.
    pub fn finish(&self, groups: Vec<(&Group, ImageTable)>, output: &Utf8Path) -> (Vec<Stage>, Vec<FatBinary>) {
        let directory = self.directory_of(output);
        let mut wrap = Stage { name: "wrap".to_owned(), guess: guess(0.2, 512), ..Stage::default() };
        let (mut stages, mut fat_binaries) = (Vec::new(), Vec::new());
        for (index, target) in self.targets.iter().enumerate() {
            let (mut table, mut known) = (String::new(), rustc_hash::FxHashSet::default());
            for (group, ImageTable { heading, images }) in groups.iter().filter(|(group, _)| group.target == index) {
                if table.is_empty() {
                    table = format!("{heading}\n");
                }
                // A device library that goes along as an image of its own comes from each group that uses it.
                for (number, image) in images.iter().enumerate().filter(|(_, image)| known.insert(*image)) {
                    let slot = group.directory.join(number.to_string());
                    let code = self.compile_image(target, &slot, &image.0[0], &mut stages, &mut fat_binaries);
                    table.push_str(code.as_str());
                    wrap.inputs.push(code);
                    for content in &image.0[1..] {
                        let path = directory.join(wrap.files.len().to_string());
                        let _ = write!(table, "|{path}");
                        wrap.files.push((path, content.to_vec()));
                    }
                    table.push('\n');
                }
            }
            wrap.files.push((directory.join(&target.final_table), table.into()));
        }

        let wrapped = self.wrapped(output);
        wrap.commands = self.wrapper.iter().map(|command| placed(command, |name| directory.join(name))).collect();
        wrap.scratch.extend(value(&wrap.commands[0], "-o").map(Utf8PathBuf::from));
        let last = &mut wrap.commands[1];
        let at = last.iter().position(|word| word == "-o").map_or(0, |option| option + 1);
        last[at] = operand(&wrapped);
        stages.push(Stage { outputs: vec![wrapped], ..wrap });
        (stages, fat_binaries)
    }

    pub fn wrapped(&self, output: &Utf8Path) -> Utf8PathBuf {
        self.directory_of(output).join("wrapped.o")
    }

    /// Adds the stages of one image, and returns its last form. Its files have the same names in any `slot`, so the
    /// cache finds them again when an edit has moved the image.
    fn compile_image(
        &self,
        target: &Target,
        slot: &Utf8Path,
        code: &[u8],
        stages: &mut Vec<Stage>,
        fat_binaries: &mut Vec<FatBinary>,
    ) -> Utf8PathBuf {
        let (image, mut current) = (slot.file_name().unwrap_or_default(), slot.join("image.bc"));
        for (index, step) in target.steps.iter().enumerate() {
            let devices = ocloc::for_each_device(&step.command);
            let name = value(&step.command, "-device").unwrap_or(program(&step.command));
            let mut whole = step.stage(format!("image {image} for {name}"), &step.command, &current, code.len());
            let output = whole.outputs[0].clone();
            if index == 0 {
                whole.files.push((whole.inputs.remove(0), code.to_vec()));
            }
            if index == 0 || devices.is_empty() || !self.splits_devices {
                stages.push(whole);
                current = output;
                continue;
            }
            let mut binaries = Vec::new();
            for (device, command) in devices {
                let stage = step.stage(format!("image {image} for {device}"), &command, &current, code.len());
                binaries.push(stage.outputs[0].clone());
                stages.push(stage);
            }
            let (model, output) = (self.model(step), output.with_extension("fat"));
            fat_binaries.push(FatBinary {
                model: model.outputs[0].clone(),
                spirv: current,
                binaries,
                output: output.clone(),
            });
            stages.push(model);
            current = output;
        }
        current
    }

    fn model(&self, step: &Step) -> Stage {
        let name = Hasher::default().list(&step.command).finish();
        let input = self.root.join(format!("probes/{name:.14}/empty.spv"));
        let stage = step.stage(String::new(), &step.command, &input, 0);
        Stage { inputs: Vec::new(), files: vec![(input, ocloc::empty_kernel())], ..stage }
    }
}
