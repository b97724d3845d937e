//! Prints the library's `tracing` events, as far as `OPFORGE_LOG` or `-v` asks.

use std::io::Write;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

pub(crate) fn start(is_verbose: bool) {
    let Some(text) = std::env::var("OPFORGE_LOG").ok().filter(|text| !text.is_empty()) else {
        if is_verbose {
            // These say why a slower way was taken.
            let filter = Targets::new().with_target("opforge", LevelFilter::INFO);
            let log = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
            log.with_writer(std::io::stderr).finish().with(filter).init();
        }
        return;
    };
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
