//! The choices that make up one build.

use std::path::PathBuf;
use std::sync::Arc;

use opforge_base::Syntax;
use opforge_engine::Options;
use opforge_manifests::Description;

/// What `opforge::Build` collects, whose methods say what each field means.
#[derive(Clone, Debug)]
pub struct Request {
    /// With a description, its directory.
    pub manifest: PathBuf,
    pub description: Option<Arc<Description>>,
    pub options: Vec<(String, String)>,
    pub profile: String,
    pub target: Option<String>,
    pub toolchain: Option<PathBuf>,
    pub build_dir: Option<PathBuf>,
    pub names: Vec<String>,
    pub program: bool,
    /// Otherwise the generators that need a program of the project's do not run.
    pub may_compile: bool,
    /// Where the reader of messages is, if that is not the current directory.
    pub started_in: Option<PathBuf>,
    pub deny: Vec<String>,
    pub allow: Vec<String>,
    pub color: bool,
    pub engine: Options,
    pub caching: crate::caching::Choices,
    pub wheel: Option<WheelRequest>,
}

/// What the build backend asks for.
#[derive(Clone, Debug, serde::Serialize)]
pub struct WheelRequest {
    /// Where the top-level packages should be.
    pub packages: Vec<camino::Utf8PathBuf>,
    /// The binaries stay in the build directory.
    pub is_editable: bool,
}

impl Request {
    pub fn syntax(&self) -> Syntax {
        match (&self.description, &self.wheel) {
            (Some(_), _) => Syntax::Rust,
            (None, Some(_)) => Syntax::Pip,
            (None, None) => Syntax::Toml,
        }
    }

    pub fn new(manifest: PathBuf) -> Self {
        Self {
            manifest,
            description: None,
            options: Vec::new(),
            profile: "release".to_owned(),
            target: None,
            toolchain: None,
            build_dir: None,
            names: Vec::new(),
            program: false,
            may_compile: true,
            started_in: None,
            deny: Vec::new(),
            allow: Vec::new(),
            color: false,
            engine: Options::default(),
            caching: Default::default(),
            wheel: None,
        }
    }
}
