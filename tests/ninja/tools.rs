//! The tools behind `-t`, each compared with ninja's.

use std::io::{Read, Write};

use crate::fixture::*;
use crate::support::fixtures::until;
use crate::support::*;

const PROJECT: &str = r#"
    --- build.ninja
    rule cc
      command = echo "$out: $in $header" > $out.d && touch $out
      description = CC ${out} $$
      depfile = $out.d
      deps = gcc
    rule link
      command = true @$out.rsp "\	" && touch $out
      rspfile = $out.rsp
      rspfile_content = $in_newline
    rule write
      command = touch $out $more
    build made.h: write
    build a.o: cc a.c || made.h
      header = made.h
    build b$ c.o: cc b.c
      header = made.h plain.h
    build app | app.map: link a.o b$ c.o | a.c || dd |@ checked
    build checked: write app || dd
      dyndep = dd
      more = extra
    build config: write
      generator = 1
    build all: phony app config
    --- dd
    ninja_dyndep_version = 1
    build checked | extra: dyndep | b.c
    --- a.c
    --- b.c
    --- plain.h
    "#;

fn built() -> Pair {
    let pair = Pair::new(PROJECT);
    pair.agree(&["-j1"]).expect(0);
    pair
}

#[requires(ninja)]
#[test]
fn each_listing_is_ninjas() {
    let pair = built();
    let lines = [
        "commands",
        "commands -s app",
        "commands a.c^ plain.h^",
        "commands -h",
        "inputs all",
        "inputs -d0E app a.o",
        "inputs --other",
        "multi-inputs -d , app a.o",
        "multi-inputs --help",
        "query app checked a.c plain.h",
        "query plain.h^",
        "query",
        "rules",
        "rules -d",
        "rules -x",
        "targets",
        "targets all",
        "targets depth 0",
        "targets depth 2",
        "targets rule",
        "targets rule cc",
        "targets rules",
        "compdb",
        "compdb -x link cc",
        "compdb-targets app",
        "compdb-targets a.c",
        "compdb-targets",
        "deps",
        "deps app a.o",
        "missingdeps",
        "missingdeps a.o",
        "graph",
        "graph checked",
        "restat -h",
    ];
    for line in lines {
        let run =
            pair.agree_after(&["-t"].into_iter().chain(line.split(' ')).collect::<Vec<_>>(), without_long_numbers);
        assert!(!(run.stdout + &run.stderr).is_empty(), "{line}");
    }
}

#[requires(ninja)]
#[test]
fn clean_removes_what_ninjas_does() {
    for line in [
        "-t clean",
        "-v -t clean -g",
        "-n -t clean app gone",
        "-v -t clean -r cc gone",
        "-t clean -r",
        "-v -t cleandead",
    ] {
        let pair = built();
        pair.then("sed -i 's/app.map/other.map/' build.ninja");
        pair.agree(&line.split(' ').collect::<Vec<_>>());
        assert_eq!(pair.0[0].shell("ls"), pair.0[1].shell("ls"), "{line}");
    }
}

#[requires(ninja)]
#[test]
fn restat_takes_outputs_for_good_and_recompact_changes_no_verdict() {
    let pair = built();
    pair.then("touch a.o");
    pair.agree(&["-j1", "a.o"]).expect(0);
    pair.then("touch app app.map");
    pair.agree(&["-t", "restat", "app", "app.map"]).expect(0);
    pair.agree(&["-t", "recompact"]).expect(0);
    assert_eq!(pair.agree(&["-n", "app"]).stdout.lines().collect::<Vec<_>>(), ["[1/1] touch checked extra"]);
    assert_eq!(pair.0[0].read(".ninja_log").lines().count(), pair.0[1].read(".ninja_log").lines().count());
}

#[test]
fn browse_serves_a_page_for_each_file() {
    let project = Project::new(PROJECT);
    let _server = project.launch("log", &["-t", "browse", "--no-browser", "-a", "127.0.0.1", "-p", "0"]);
    until("the server", || project.read("log").contains("abort"));
    let get = |place: &str| {
        let address = project.read("log").split([' ', ',']).nth(4).unwrap().to_owned();
        let (mut stream, mut page) = (std::net::TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {place} HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_string(&mut page).map(|_| page).unwrap()
    };
    assert!(get("/").contains(">config</a>"));
    assert!(get("/?b%20c.o").contains("rule cc of</h2><a href=\"/?b%2Ec\">b.c</a>"));
    assert!(get("/?%3Cb%3E").contains("unknown target '&lt;b>'"));
}
