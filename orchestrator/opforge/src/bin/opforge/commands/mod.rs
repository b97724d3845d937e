//! One module for each subcommand.

pub(crate) mod cache;
pub(crate) mod check;
pub(crate) mod clean;
pub(crate) mod compdb;
pub(crate) mod completions;
pub(crate) mod doctor;
pub(crate) mod explain;
pub(crate) mod graph;
pub(crate) mod init;
pub(crate) mod install;
pub(crate) mod schema;
pub(crate) mod stage_wheel;
pub(crate) mod test;
pub(crate) mod watch;
