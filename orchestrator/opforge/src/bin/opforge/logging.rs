//! Prints the library's `tracing` events, as far as `OPFORGE_LOG` asks.

use std::io::Write;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

pub(crate) fn start() {
    let Some(text) = std::env::var("OPFORGE_LOG").ok().filter(|text| !text.is_empty()) else { return };
    match text.parse::<Targets>() {
        Ok(filter) => {
            let log = tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).with_timer(uptime());
            log.with_writer(std::io::stderr).finish().with(filter).init();
        }
        Err(error) => {
            let help = "help: write a level, such as `debug`, or a list, such as `opforge_engine=trace,info`";
            let _ = writeln!(std::io::stderr(), "warning: cannot read OPFORGE_LOG: {error}\n{help}");
        }
    }
}
