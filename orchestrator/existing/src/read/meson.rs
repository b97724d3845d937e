//! What Meson says of a build in `meson-info`: its targets' names and kinds, and where they are declared.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::paths::normalise;
use opforge_linkage::{Kind, Place};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::Step;
use crate::project::Project;
use crate::{meson_info, text_of};

pub(super) struct Meson {
    pub root: Utf8PathBuf,
    pub directory: Utf8PathBuf,
    pub name: String,
    pub version: Option<String>,
    /// By file.
    targets: FxHashMap<Utf8PathBuf, Declared>,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    defined_in: Utf8PathBuf,
    filename: Vec<Utf8PathBuf>,
}

impl Meson {
    pub(super) fn read(directory: &Utf8Path) -> Option<Self> {
        let (general, project): (Value, Value) =
            (meson_info(directory, "meson-info")?, meson_info(directory, "intro-projectinfo")?);
        let configured_as = Utf8Path::new(general["directories"]["build"].as_str()?);
        let targets = meson_info::<Vec<Declared>>(directory, "intro-targets")?.into_iter().filter_map(|target| {
            Some((directory.join(target.filename.first()?.strip_prefix(configured_as).ok()?), target))
        });
        Some(Self {
            root: general["directories"]["source"].as_str()?.into(),
            directory: configured_as.to_owned(),
            name: project["descriptive_name"].as_str()?.to_owned(),
            version: project["version"].as_str().filter(|version| *version != "undefined").map(str::to_owned),
            targets: targets.collect(),
        })
    }

    pub(super) fn name_targets(&self, steps: &mut [Step]) {
        for step in steps {
            let declared = step.outputs.iter().find_map(|output| self.targets.get(output));
            step.target = declared.and_then(|declared| {
                let kind = match declared.kind.as_str() {
                    "static library" => Kind::Static,
                    "shared library" => Kind::Shared,
                    "shared module" => Kind::Module,
                    "executable" => Kind::Executable,
                    _ => return None,
                };
                Some((declared.name.clone(), kind))
            });
        }
    }

    pub(super) fn describe_targets(&self, project: &mut Project) {
        for index in project.targets.keys() {
            let Some(declared) = self.targets.get(&project.targets[index].file) else { continue };
            let file = normalise(declared.defined_in.as_ref()).unwrap_or_else(|_| declared.defined_in.clone());
            let text = text_of(&file).unwrap_or_default();
            let call = call_of(&text, &declared.name);
            let line = call.as_ref().map(|call| text[..call.start].matches('\n').count() as u32 + 1);
            let place = Place { file: project.shown(&file).to_owned(), line };
            let target = &mut project.targets[index];
            target.place = place;
            // Only a build for Windows has it in its commands.
            let Some((_, after)) = text[call.clone().unwrap_or(0..text.len())].split_once("vs_module_defs") else {
                continue;
            };
            let named =
                after.trim_start_matches([' ', ':']).strip_prefix('\'').and_then(|rest| rest.split('\'').next());
            match named.map(|name| file.with_file_name(name)).filter(|path| call.is_some() && path.is_file()) {
                Some(path) => target.windows.definitions.push(path),
                None => target.windows.may_export_more |= target.windows.definitions.is_empty(),
            }
        }
    }
}

/// The arguments of the call that declares `name`, if it is written out.
fn call_of(text: &str, name: &str) -> Option<std::ops::Range<usize>> {
    let declares = |start: &usize| {
        let function = text[..*start].trim_end().strip_suffix('(').unwrap_or("");
        ["library", "libraries", "module", "executable"].iter().any(|end| function.ends_with(end))
    };
    let start = text.match_indices(&format!("'{name}'")).map(|(start, _)| start).find(declares)?;
    let mut depth = 1;
    let length = text[start..].find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    })?;
    Some(start..start + length)
}
