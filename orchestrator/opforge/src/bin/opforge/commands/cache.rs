//! `opforge cache`, and the options that choose caches and servers.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use indicatif::BinaryBytes;
use opforge::{Build, Cache, Error, Remote};

use crate::arguments::{MessageFormat, Options, refuse};
use crate::json;
use crate::printing::{print, show};

#[derive(Args)]
pub(crate) struct Caching {
    /// Run every action here, and neither read nor write a cache
    #[arg(long, global = true)]
    no_cache: bool,
    /// A server that speaks the Remote Execution API, as grpcs://HOST[:PORT][/INSTANCE] [default: $OPFORGE_REMOTE]
    #[arg(long, value_name = "URL", global = true)]
    remote: Option<String>,
    /// What the server is used for: read, write, execute or write,execute [default: read]
    #[arg(long, value_name = "MODE", global = true)]
    remote_mode: Option<String>,
    /// A property that the server's workers must have
    #[arg(long, value_name = "NAME=VALUE", global = true)]
    remote_platform: Vec<String>,
    /// How many actions may wait for the server at once [default: 64]
    #[arg(long, value_name = "N", global = true)]
    remote_jobs: Option<usize>,
}

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Show its size, and how well it has served; the default
    Stats,
    /// Remove what was used longest ago, until the rest is within the limit
    Prune {
        /// Such as 2G or 500M [default: $OPFORGE_CACHE_SIZE, or 10G]
        #[arg(long, value_name = "SIZE", value_parser = opforge_engine::parse_size)]
        max_size: Option<u64>,
    },
    /// Remove everything, and start the counts anew
    Clear,
}

impl Caching {
    pub(crate) fn apply(&self, build: Build) -> Build {
        if self.no_cache {
            return build.no_cache();
        }
        if self.remote.is_none()
            && self.remote_mode.is_none()
            && self.remote_platform.is_empty()
            && self.remote_jobs.is_none()
        {
            return build;
        }
        let url = self.remote.clone().or_else(|| std::env::var("OPFORGE_REMOTE").ok().filter(|url| !url.is_empty()));
        let Some(url) = url else { refuse("no server is named: pass --remote, or set OPFORGE_REMOTE".to_owned()) };
        let mut remote = self.remote_mode.iter().fold(Remote::new(url).with_env(), Remote::mode);
        for property in &self.remote_platform {
            let Some((name, value)) = property.split_once('=') else {
                refuse(format!("write the platform property `{property}` as NAME=VALUE"))
            };
            remote = remote.platform(name, value);
        }
        build.remote(self.remote_jobs.into_iter().fold(remote, Remote::jobs))
    }
}

pub(crate) fn run(action: Option<Action>, options: &Options) -> Result<ExitCode, Error> {
    let result = Cache::from_env().and_then(|cache| match action.filter(|_| !options.dry_run) {
        None | Some(Action::Stats) => cache.statistics(),
        Some(Action::Prune { max_size }) => {
            max_size.into_iter().fold(cache.clone(), Cache::limit).prune().and_then(|_| cache.statistics())
        }
        Some(Action::Clear) => cache.clear(),
    });
    let found = result.inspect_err(|error| show(error.diagnostics()))?;
    let path = found.path.as_ref().map(|path| path.to_string_lossy());
    if options.message_format == MessageFormat::Json {
        json::write(serde_json::json!({
            "event": "cache",
            "path": path,
            "size": found.size,
            "limit": found.limit,
            "hits": found.hits,
            "misses": found.misses,
            "uncacheable": found.uncacheable,
        }));
        json::finished(true);
        return Ok(ExitCode::SUCCESS);
    }
    let asked = found.hits.saturating_add(found.misses).saturating_add(found.uncacheable).max(1);
    let lines = [
        ("directory", path.unwrap_or("none: set HOME or OPFORGE_CACHE_DIR".into()).into_owned()),
        ("size", format!("{} of {}", BinaryBytes(found.size), BinaryBytes(found.limit))),
        ("hits", format!("{} ({:.0}%)", found.hits, 100.0 * found.hits as f64 / asked as f64)),
        ("misses", found.misses.to_string()),
        ("uncacheable", found.uncacheable.to_string()),
    ];
    for (name, value) in &lines {
        print(&format!("{name:<12} {value}"));
    }
    Ok(ExitCode::SUCCESS)
}
