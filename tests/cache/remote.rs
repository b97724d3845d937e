//! Against BuildBox's server, on loopback.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::rig::{program, until};
use crate::support::{Project, repository};
use crate::{mixed, pair};

struct Server {
    process: Child,
    url: String,
    _folder: tempfile::TempDir,
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

impl Server {
    fn start() -> Self {
        let (address, folder) = (free_address(), tempfile::tempdir().unwrap());
        let mut command = Command::new(repository().join("tests/cache/server.sh"));
        command.arg(address.port().to_string()).arg(folder.path());
        Self::of(&mut command, "grpc", address, folder)
    }

    /// haproxy in front of it, which asks for the `certificates` and for a token.
    fn behind_tls(&self, certificates: &Project) -> Self {
        let (address, inner) = (free_address(), self.url.trim_start_matches("grpc://"));
        let settings = format!(
            "listen front\n mode http\n bind {address} ssl crt server.pem ca-file ca.crt verify required alpn h2\n \
             http-request deny unless {{ req.hdr(x-token) -m str hunter2 }}\n server inner {inner} proto h2\n"
        );
        certificates.write("haproxy.cfg", settings);
        let mut command = certificates.tool("/usr/sbin/haproxy");
        Self::of(command.args(["-db", "-f", "haproxy.cfg"]), "grpcs", address, tempfile::tempdir().unwrap())
    }

    fn of(command: &mut Command, scheme: &str, address: SocketAddr, folder: tempfile::TempDir) -> Self {
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().unwrap();
        until("the server", || TcpStream::connect(address).is_ok());
        Self { process, url: format!("{scheme}://{address}"), _folder: folder }
    }

    fn client(&self, project: Project, mode: &str) -> Project {
        project.with("OPFORGE_REMOTE", &self.url).with("OPFORGE_REMOTE_MODE", mode)
    }

    /// With its workers.
    fn kill(&self) {
        Command::new("sh").arg("-c").arg(format!("kill -9 -{}", self.process.id())).status().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn every_language_compiles_there_and_a_second_client_compiles_nothing() {
    let server = Server::start();
    let first = server.client(mixed(), "write,execute");
    let run = first.build(&[]);
    assert_eq!(run.findings(), [""; 0], "{}", run.stdout);
    assert_eq!(run.origins(), ["remote app", "remote app", "remote b.sycl", "remote c.cu", "remote main.cpp"]);
    assert_eq!(first.outcome(&[]), pair("1 2 3", ""));
    assert_eq!(server.client(mixed(), "read").outcome(&[]), pair("1 2 3", "cached"));
}

#[test]
fn a_kernel_that_was_compiled_there_runs_here() {
    let server = Server::start();
    let project = server.client(Project::copy_of("examples/profiler"), "execute");
    let run = project.build(&["-D", "backend=xpu"]);
    assert!(run.origins().iter().all(|origin| origin.starts_with("remote ")), "{}", run.stdout);
    let local = Project::copy_of("examples/profiler").sharing(&project);
    assert!(local.build(&["-D", "backend=xpu"]).origins().iter().all(|origin| origin.starts_with("cached ")));
    project.opforge(&["test", "-D", "backend=xpu"]).expect(0);
}

#[test]
fn only_a_writer_fills_the_shared_cache() {
    let server = Server::start();
    let statuses = ["read", "write", "read"].map(|mode| server.client(program(""), mode).outcome(&[]));
    assert_eq!(statuses, [pair("1", "ran"), pair("1", "ran"), pair("1", "cached")]);
}

#[test]
fn a_large_object_travels_as_a_stream() {
    let server = Server::start();
    let large = || {
        let project = program("");
        project.write("value.h", "static volatile char large[6 << 20] = {7};\n#define VALUE large[0]");
        project
    };
    assert_eq!(server.client(large(), "write,execute").outcome(&[]), pair("7", "remote"));
    assert_eq!(server.client(large(), "read").outcome(&[]), pair("7", "cached"));
}

#[test]
fn a_header_that_the_workers_lack_keeps_its_compile_here() {
    let server = Server::start();
    let outside = Project::new("--- value.h\n#define VALUE 5");
    let project = server.client(program(&format!("include = '{}'", outside.root.display())), "execute");
    project.shell("rm value.h");
    assert_eq!(project.outcome(&[]), pair("5", "ran"));
}

#[test]
fn a_server_that_dies_mid_build_costs_one_warning() {
    let server = Server::start();
    let project = server.client(Project::new("--- opforge.toml\nexecutable.app.sources = '*.c'"), "execute");
    for index in 1..=30 {
        let part = format!("extern int sum; __attribute__((constructor)) static void add(void) {{ sum += {index}; }}");
        project.write(&format!("s{index}.c"), part);
    }
    project.write("main.c", "int sum, printf(const char *, ...); int main(void) { printf(\"%d\", sum); }");
    let mut build = project.start("log", &["--remote-jobs", "2"]);
    until("a remote compile", || project.read("log").contains("(remote)"));
    server.kill();
    assert_eq!(build.code(), Some(0));
    let log = project.read("log");
    assert_eq!(log.matches("warning").count(), 1, "{log}");
    assert!(log.matches("(remote)").count() < 31, "{log}");
    assert_eq!(project.outcome(&[]), pair("465", ""));
}

#[test]
fn a_silent_server_costs_one_warning_that_shows_no_credentials() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = program("")
        .with("OPFORGE_REMOTE", format!("grpc://{}", listener.local_addr().unwrap()))
        .with("OPFORGE_REMOTE_TIMEOUT", "0.3")
        .with("OPFORGE_REMOTE_HEADERS", "authorization: Bearer hunter2");
    let run = project.build(&["-v"]);
    assert_eq!((run.findings(), run.origins()), (vec!["warning remote".into()], vec!["ran main.c".into()]));
    assert!(!format!("{run:?}").contains("hunter2"));
    assert_eq!(project.shell("grep -rl hunter2 .. || true"), "");
}

#[test]
fn tls_and_credentials_reach_the_server_and_a_refusal_costs_one_warning() {
    let certificates = Project::new("");
    certificates.shell(
        r#"new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
            -keyout $name.key -out $name.crt "$@"; cat $name.crt $name.key > $name.pem; }
        new ca; new other
        for leaf in server client; do
            new $leaf -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
        done"#,
    );
    let inner = Server::start();
    let server = inner.behind_tls(&certificates);
    let file = |name: &str| certificates.root.join(name).display().to_string();
    let attempts = [
        ("other.crt", "client.pem", "hunter2", "ran"),
        ("ca.crt", "other.pem", "hunter2", "ran"),
        ("ca.crt", "client.pem", "hunter3", "ran"),
        ("ca.crt", "client.pem", "hunter2", "remote"),
    ];
    for (authority, identity, token, status) in attempts {
        let project = server
            .client(program(""), "execute")
            .with("OPFORGE_REMOTE_CA", file(authority))
            .with("OPFORGE_REMOTE_IDENTITY", file(identity))
            .with("OPFORGE_REMOTE_HEADERS", format!("x-token: {token}"));
        let run = project.build(&[]);
        assert_eq!(run.origins(), [format!("{status} main.c")], "{}", run.stdout);
        assert_eq!(run.findings(), Vec::from_iter((status == "ran").then_some("warning remote")));
        assert!(!format!("{run:?}").contains("hunter"));
    }
}
