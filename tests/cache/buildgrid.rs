//! Against BuildGrid and a real worker, on loopback. The worker's version cannot be pinned.

use std::net::SocketAddr;
use std::process::Command;

use crate::CacheProject;
use crate::pair;
use crate::server::{Daemon, Server, adder, free_address};
use crate::support::fixtures::{program, until};
use crate::support::{Run, repository};

struct Grid {
    address: SocketAddr,
    directory: tempfile::TempDir,
}

impl Grid {
    fn part(&self, name: &str) -> Command {
        let mut command = Command::new(repository().join("tests/cache/buildgrid.sh"));
        command.arg(name).arg(self.address.port().to_string()).arg(self.directory.path());
        command
    }

    fn server(&self) -> Server {
        Server::of(&mut self.part("server"), "grpc", self.address)
    }

    fn queued(&self) -> usize {
        Run::of(&mut self.part("queued")).expect(0).stdout.trim().parse().unwrap()
    }
}

/// One test, since the server takes long to start.
#[test]
#[ignore = "slow"]
fn buildgrid_serves_with_and_without_workers_and_across_a_restart() {
    let grid = Grid { address: free_address(), directory: tempfile::tempdir().unwrap() };
    let _database = Daemon::start(&mut grid.part("database"));
    let server = grid.server();
    serves_as_a_cache(&server);
    keeps_nothing_queued_without_workers(&grid, &server);

    let worker = Daemon::start(&mut grid.part("worker"));
    runs_more_actions_than_it_takes_calls(&server);

    let project = server.client(adder(40), "write,execute").with("CFLAGS", "-DRESTARTED");
    let mut build = project.start("log", &["--remote-jobs", "2"]);
    until("a remote compile", || project.read("log").contains("(remote)"));
    drop((server, worker));
    let server = grid.server();
    assert_eq!(build.code(), Some(0));
    assert_eq!(project.read("log").matches("warning").count(), 1, "{}", project.read("log"));
    assert_eq!(project.outcome(&[]), pair("820", ""));

    let _worker = Daemon::start(&mut grid.part("worker"));
    let project = server.client(program("defines = 'VALUE=9'"), "execute");
    assert_eq!(project.outcome(&[]), pair("9", "remote"));
}

fn serves_as_a_cache(server: &Server) {
    let outcomes = ["read", "write", "read"].map(|mode| server.client(adder(24), mode).outcome(&[]));
    assert_eq!(outcomes, [pair("300", "ran"), pair("300", "ran"), pair("300", "cached")]);
}

fn keeps_nothing_queued_without_workers(grid: &Grid, server: &Server) {
    let project = server.client(program(""), "execute");
    let mut build = project.start("log", &[]);
    until("a queued action", || grid.queued() > 0);
    build.signal("INT");
    assert_eq!((build.code(), grid.queued()), (Some(130), 0));

    let project = server.client(adder(25), "execute").with("OPFORGE_REMOTE_TIMEOUT", "3");
    let run = project.build(&[]);
    assert!(run.diagnostic("remote")["message"].as_str().unwrap().contains("no worker finished"), "{}", run.stdout);
    let compiled: Vec<String> = run.origins().into_iter().filter(|origin| !origin.starts_with("cached ")).collect();
    assert_eq!((compiled, grid.queued()), (vec!["ran s25.c".to_owned()], 0));
}

fn runs_more_actions_than_it_takes_calls(server: &Server) {
    let project = server.client(adder(24), "write,execute").with("CFLAGS", "-DEXECUTED");
    let run = project.build(&[]);
    assert_eq!(run.findings(), [""; 0], "{}", run.stdout);
    assert_eq!(run.origins().iter().filter(|origin| origin.starts_with("remote ")).count(), 25, "{}", run.stdout);
    assert_eq!(project.outcome(&[]), pair("300", ""));
}
