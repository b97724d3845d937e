//! `browse`, which serves a page for each file, with links to what it is made from and what is made from it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{Arguments, Loaded};
use crate::error::{Error, Result, show};
use crate::graph::Graph;
use crate::manifest::{NodeId, Role};
use crate::options::Options;
use crate::status::print;

const USAGE: &str = "usage: ninja -t browse [options] [initial target]

options:
  -p, --port PORT      listen on PORT [default=8000]
  -a, --hostname HOST  listen on HOST [default=localhost]
  --no-browser         do not open a web browser
";

pub(super) fn browse(options: &Options) -> Result<i32> {
    let loaded = Loaded::manifest(options)?;
    let long = [("help", 'h'), ("port=", 'p'), ("hostname=", 'a'), ("no-browser", 'N')];
    let Some(arguments) = Arguments::read(options, "hp:a:", &long, USAGE) else { return Ok(1) };
    let [host, port] =
        [('a', "localhost"), ('p', "8000")].map(|(letter, usual)| arguments.value(letter).map_or(usual.into(), show));
    let failed = |error| Error::of(format_args!("listening on {host}:{port}"), &error);
    let listener = TcpListener::bind(format!("{host}:{port}")).map_err(failed)?;
    let address = format!("{host}:{}", listener.local_addr().map_err(failed)?.port());
    print(format!("Web server running on {address}, ctl-C to abort...\n"));
    if !arguments.has('N') {
        let opener = if cfg!(windows) {
            "explorer"
        } else if cfg!(target_os = "macos") {
            "open"
        } else {
            "xdg-open"
        };
        // The address has been printed, for a machine with no browser.
        let _ = Command::new(opener).arg(format!("http://{address}")).stderr(Stdio::null()).spawn();
    }
    let first = arguments.operands.first().map_or(&b"all"[..], Vec::as_slice);
    // A browser that hangs up is no reason to stop.
    for stream in listener.incoming().flatten() {
        let _ = answer(&loaded, &stream, first);
    }
    Ok(0)
}

fn answer(loaded: &Loaded, mut stream: &TcpStream, first: &[u8]) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(1)))?;
    let lines = BufReader::new(stream.take(64 << 10)).lines().map_while(io::Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let place = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let name = place.strip_prefix("/?").map_or_else(|| first.to_vec(), |query| percent_decode_str(query).collect());
    let (status, body) = match loaded.targets(&[name]) {
        Ok(nodes) => ("200 OK", page(&loaded.graph, nodes[0])),
        Err(error) => {
            let roots = links(&loaded.graph, &loaded.graph.roots().unwrap_or_default(), "");
            ("404 Not Found", format!("<h1>{}</h1><h2>roots of the graph</h2>{roots}", escape(&error.to_string())))
        }
    };
    let style = "body{font:15px system-ui;margin:2em}h1,a{font-family:monospace}h2{font-size:1em}";
    write!(stream, "HTTP/1.0 {status}\r\nContent-Type: text/html; charset=utf-8\r\n\r\n")?;
    write!(stream, "<!doctype html><title>ninja</title><style>{style}</style>{body}")
}

fn page(graph: &Graph, node: NodeId) -> String {
    let mut page = format!("<h1>{}</h1>", escape(&graph.name(node)));
    if let Some(edge) = graph.producer(node) {
        page += &format!("<h2>target is built using rule {} of</h2>", escape(&show(graph.manifest.rule_name(edge))));
        for (role, note) in
            [(Role::Input, ""), (Role::ImplicitInput, " (implicit)"), (Role::OrderOnly, " (order-only)")]
        {
            page += &links(graph, graph.manifest.nodes(edge, role, role), note);
        }
    }
    let made: Vec<_> = graph.consumers(node).flat_map(|edge| graph.outputs(edge)).copied().collect();
    if made.is_empty() { page } else { page + "<h2>dependent edges build:</h2>" + &links(graph, &made, "") }
}

fn links(graph: &Graph, nodes: &[NodeId], note: &str) -> String {
    let link = |&node: &NodeId| {
        let query = percent_encode(graph.path(node), NON_ALPHANUMERIC);
        format!("<a href=\"/?{query}\">{}</a>{note}<br>", escape(&graph.name(node)))
    };
    nodes.iter().map(link).collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
