//! A server of the Remote Execution API, or a proxy for one, that ends with its test.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::support::fixtures::until;
use crate::support::{Project, repository};

/// A process with all that it starts.
pub(crate) struct Daemon(Child);

pub(crate) struct Server {
    pub daemon: Daemon,
    pub url: String,
    _directory: Option<tempfile::TempDir>,
}

pub(crate) fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// A program of `count` sources and a `main`, which prints the sum of 1 to `count`.
pub(crate) fn adder(count: usize) -> Project {
    let project = Project::new("--- opforge.toml\nexecutable.app.sources = '*.c'");
    for index in 1..=count {
        let part = format!("extern int sum; __attribute__((constructor)) static void add(void) {{ sum += {index}; }}");
        project.write(&format!("s{index}.c"), part);
    }
    project.write("main.c", "int sum, printf(const char *, ...); int main(void) { printf(\"%d\", sum); }");
    project
}

impl Daemon {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().unwrap())
    }

    pub(crate) fn kill(&self) {
        Command::new("sh").arg("-c").arg(format!("kill -9 -{}", self.0.id())).status().unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        let _ = self.0.wait();
    }
}

impl Server {
    /// BuildBox's, which has workers of its own.
    pub(crate) fn start() -> Self {
        let (address, directory) = (free_address(), tempfile::tempdir().unwrap());
        let mut command = Command::new(repository().join("tests/cache/server.sh"));
        command.arg(address.port().to_string()).arg(directory.path());
        Self { _directory: Some(directory), ..Self::of(&mut command, "grpc", address) }
    }

    pub(crate) fn of(command: &mut Command, scheme: &str, address: SocketAddr) -> Self {
        let mut daemon = Daemon::start(command);
        until("the server", || {
            assert_eq!(daemon.0.try_wait().unwrap(), None, "{command:?} has ended");
            TcpStream::connect(address).is_ok()
        });
        Self { daemon, url: format!("{scheme}://{address}"), _directory: None }
    }

    /// haproxy in front of it, run in `files`, with these options for its address and these rules.
    pub(crate) fn behind_proxy(&self, files: &Project, scheme: &str, options: &str, rules: &str) -> Self {
        let (address, inner) = (free_address(), self.url.trim_start_matches("grpc://"));
        let settings =
            format!("listen front\n mode http\n bind {address} {options}\n {rules}\n server inner {inner} proto h2\n");
        files.write("haproxy.cfg", settings);
        Self::of(files.tool("/usr/sbin/haproxy").args(["-db", "-f", "haproxy.cfg"]), scheme, address)
    }

    pub(crate) fn client(&self, project: Project, mode: &str) -> Project {
        project.with("OPFORGE_REMOTE", &self.url).with("OPFORGE_REMOTE_MODE", mode)
    }
}
