//! What an editable install was built with. Python imports from its build directory, so later builds there keep to it.

use std::io;

use camino::Utf8PathBuf;
use opforge_base::{Disk, RealDisk, stored};
use opforge_manifests::Problem;
use opforge_toolchains::track;
use serde::{Deserialize, Serialize};

use crate::configuration::Configuration;
use crate::paths::Paths;
use crate::request::Request;
use crate::workspace::Workspace;

const HEADER: &[u8] = b"opforge-editable 1\n";

#[derive(Default, Serialize, Deserialize)]
pub struct Editable {
    python: Option<Utf8PathBuf>,
    options: Vec<(String, String)>,
}

impl Editable {
    pub fn save(request: &Request, workspace: &Workspace) -> io::Result<()> {
        let python = workspace.pins.variable("PYTHON").as_deref().and_then(opforge_toolchains::on_path);
        let record = Self { python, options: request.options.clone() };
        RealDisk.write(file(&workspace.paths).as_ref(), &stored::encode(HEADER, &record))
    }

    /// Gives `configuration` the install's Python, and keeps those of its options that `request` does not set.
    pub(crate) fn adopt(request: &Request, configuration: &mut Configuration) -> Self {
        if request.wheel.is_some() {
            return Self::default();
        }
        let bytes = RealDisk.read(track(file(&configuration.paths)).as_ref()).unwrap_or_default();
        let mut record: Self = stored::decode(HEADER, &bytes).unwrap_or_default();
        record.options.retain(|(name, _)| request.options.iter().all(|(given, _)| given != name));
        configuration.pins.python = record.python.clone().filter(|program| track(program).is_file());
        record
    }

    pub(crate) fn options_with(&self, request: &Request) -> Vec<(String, String)> {
        self.options.iter().chain(&request.options).cloned().collect()
    }

    pub(crate) fn note(&self) -> Option<Problem> {
        if self.options.is_empty() {
            return None;
        }
        let options: Vec<String> = self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let message = format!("building with the editable install's {}", opforge_linkage::list(&options));
        Some(Problem::new(message).help("install again to change that, or run `opforge clean` to forget it"))
    }
}

fn file(paths: &Paths) -> Utf8PathBuf {
    paths.private("editable")
}
