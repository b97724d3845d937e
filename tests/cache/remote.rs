//! Against BuildBox's server, on loopback.

use std::net::TcpListener;

use crate::server::{Server, adder};
use crate::support::fixtures::{program, until};
use crate::support::{Project, requires};
use crate::{CacheProject, mixed, pair};

/// A rule by which haproxy answers the calls that meet a `condition` with a status of gRPC.
fn refusal(status: u8, condition: &str) -> String {
    let answer = "return status 200 content-type application/grpc string ' '";
    format!("http-request {answer} hdr grpc-status {status} hdr grpc-message refused if {condition}")
}

#[requires(icpx, lab, nvcc)]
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

#[requires(icpx, lab)]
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

#[requires(lab)]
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

#[requires(lab)]
#[test]
fn a_server_that_dies_mid_build_costs_one_warning() {
    let server = Server::start();
    let project = server.client(adder(30), "execute");
    let mut build = project.start("log", &["--remote-jobs", "2"]);
    until("a remote compile", || project.read("log").contains("(remote)"));
    server.daemon.kill();
    assert_eq!(build.code(), Some(0));
    let log = project.read("log");
    assert_eq!(log.matches("warning").count(), 1, "{log}");
    assert!(log.matches("(remote)").count() < 31, "{log}");
    assert_eq!(project.outcome(&[]), pair("465", ""));
}

#[test]
fn a_server_that_refuses_actions_or_writes_is_still_read() {
    let (inner, files) = (Server::start(), Project::new(""));
    inner.client(adder(6), "write").build(&[]);
    // Buildbarn's answer when it has no such workers, and bazel-remote's to a writer who may only read.
    for (mode, status, method) in [("execute", 9, "Execute"), ("write", 16, "BatchUpdateBlobs")] {
        let rule = refusal(status, &format!("{{ path_end /{method} }}"));
        let server = inner.behind_proxy(&files, "grpc", "proto h2", &rule);
        let project = server.client(adder(6), mode);
        project.write("a.c", format!("int only_for_{mode};"));
        let run = project.build(&["--remote-jobs", "1", "-j1"]);
        assert_eq!(run.findings(), ["warning remote"]);
        let compiled: Vec<String> = run.origins().into_iter().filter(|it| !it.starts_with("cached ")).collect();
        assert_eq!(compiled, ["ran a.c"], "{}", run.stdout);
        let message = run.diagnostic("remote")["message"].as_str().unwrap().to_owned();
        assert!(message.contains("refused") && !message.contains("went on without it"), "{message}");
    }
}

#[requires(lab)]
#[test]
fn a_busy_server_is_waited_for() {
    let (inner, files) = (Server::start(), Project::new(""));
    // It refuses the second to the seventh call, which is more than other failures are tried for.
    let counter = "stick-table type ip size 1 store http_req_cnt\n http-request track-sc0 src";
    let rules = format!("{counter}\n {}", refusal(8, "{ sc_http_req_cnt(0) 2:7 }"));
    let server = inner.behind_proxy(&files, "grpc", "proto h2", &rules);
    assert_eq!(server.client(program(""), "execute").outcome(&[]), pair("1", "remote"));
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

#[requires(lab)]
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
    let options = "ssl crt server.pem ca-file ca.crt verify required alpn h2";
    let rule = "http-request deny unless { req.hdr(x-token) -m str hunter2 }";
    let server = inner.behind_proxy(&certificates, "grpcs", options, rule);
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
