//! Results that serve again: from the user's cache, and through a real server of the Remote Execution API.

#![cfg(target_os = "linux")]

mod buildgrid;
mod local;
mod remote;
mod server;

use opforge_tests as support;
use support::Project;

/// A program in all three languages, whose kernel needs none of SYCL's headers. It prints `1 2 3`.
fn mixed() -> Project {
    Project::new(
        r#"
        --- opforge.toml
        options.host.default = "sycl"
        [sycl]
        host-compiler = "{{host}}"
        [cuda]
        archs = "80"
        rdc = true
        [executable.app]
        sources = ["main.cpp", "b.sycl", "c.cu"]
        --- value.h
        #define VALUE 1
        --- main.cpp
        #include <cstdio>
        #include "value.h"
        int b(), c();
        int main() { std::printf("%d %d %d", VALUE, b(), c()); }
        --- b.sycl
        #include "value.h"
        int b() { return VALUE + 1; }
        --- c.cu
        #include "value.h"
        __global__ void kernel(int *out) { *out = VALUE; }
        int c() { return VALUE + 2; }
        "#,
    )
}

#[easy_ext::ext(CacheProject)]
impl Project {
    fn sharing(self, other: &Project) -> Self {
        self.with("OPFORGE_CACHE_DIR", other.cache.to_str().unwrap())
    }

    /// What its program prints, and the distinct statuses of its compiles and device links.
    #[track_caller]
    fn outcome(&self, arguments: &[&str]) -> (String, String) {
        let run = self.build(arguments);
        let mut statuses: Vec<String> = run.origins().iter().map(|it| it.split(' ').next().unwrap().into()).collect();
        statuses.dedup();
        (self.execute(&run.artifact("app"), &[]), statuses.join(" "))
    }
}

fn pair(output: &str, statuses: &str) -> (String, String) {
    (output.to_owned(), statuses.to_owned())
}
