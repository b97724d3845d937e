//! How much memory Linux has to spare, within the limits of this process's cgroup and those above it.

use std::fs;
use std::path::{Path, PathBuf};

pub(super) struct Machine {
    meminfo: PathBuf,
    limited: Vec<Cgroup>,
}

struct Cgroup {
    directory: PathBuf,
    limit: u64,
    names: &'static Names,
}

struct Names {
    limits: &'static [&'static str],
    usage: &'static str,
    /// The lines of memory.stat that count cached files, which the kernel drops before it kills.
    cache: [&'static str; 2],
}

const V1: Names = Names {
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    cache: ["total_inactive_file", "total_active_file"],
};
const V2: Names =
    Names { limits: &["memory.max", "memory.high"], usage: "memory.current", cache: ["inactive_file", "active_file"] };

impl Machine {
    pub(super) fn this() -> Self {
        Self::under(Path::new("/"))
    }

    fn under(root: &Path) -> Self {
        let mut limited = Vec::new();
        for line in read(&root.join("proc/self/cgroup")).lines() {
            let (mount, names, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", own] => ("sys/fs/cgroup", &V2, own),
                [_, controllers, own] if controllers.split(',').any(|name| name == "memory") => {
                    ("sys/fs/cgroup/memory", &V1, own)
                }
                _ => continue,
            };
            // A container may see its own cgroup at the mount itself, under a path that is the host's.
            for part in Path::new(own.trim_start_matches('/')).ancestors() {
                let directory = root.join(mount).join(part);
                // Version 1 writes a huge number for no limit, and version 2 a word.
                let limit = names.limits.iter().filter_map(|name| number(&directory.join(name))).min();
                limited.extend(limit.filter(|&limit| limit < 1 << 60).map(|limit| Cgroup { directory, limit, names }));
            }
        }
        Self { meminfo: root.join("proc/meminfo"), limited }
    }

    /// In bytes.
    pub(super) fn available(&self) -> Option<u64> {
        let in_cgroups = self.limited.iter().map(|Cgroup { directory, limit, names }| {
            let statistics = read(&directory.join("memory.stat"));
            let cache: u64 = names.cache.iter().filter_map(|name| field(&statistics, name)).sum();
            limit.saturating_sub(number(&directory.join(names.usage)).unwrap_or(0).saturating_sub(cache))
        });
        in_cgroups.chain(field(&read(&self.meminfo), "MemAvailable:").map(|kibibytes| kibibytes << 10)).min()
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn number(path: &Path) -> Option<u64> {
    read(path).trim().parse().ok()
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().map(str::split_whitespace).find_map(|mut words| {
        words.next().filter(|first| *first == name)?;
        words.next()?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [("proc/meminfo", "MemTotal: 90 kB\nMemAvailable:    50 kB\n")].iter().chain(files) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Machine::under(root.path()).available()
    }

    #[test]
    fn with_no_limit_it_is_the_machines() {
        assert_eq!(available(&[("proc/self/cgroup", "0::/a\n"), ("sys/fs/cgroup/a/memory.max", "max\n")]), Some(51200));
    }

    #[test]
    fn the_tightest_cgroup_above_counts_and_its_cache_is_free() {
        let files = [
            ("proc/self/cgroup", "0::/a/b\n"),
            ("sys/fs/cgroup/a/b/memory.max", "9000\n"),
            ("sys/fs/cgroup/a/memory.max", "max\n"),
            ("sys/fs/cgroup/a/memory.high", "8000\n"),
            ("sys/fs/cgroup/a/memory.current", "5000\n"),
            ("sys/fs/cgroup/a/memory.stat", "anon 3500\ninactive_file 1000\nactive_file 500\n"),
        ];
        assert_eq!(available(&files), Some(4500));
    }

    #[test]
    fn a_version_1_container_finds_its_limit_at_the_mount() {
        let files = [
            ("proc/self/cgroup", "4:memory:/docker/abc\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
        ];
        assert_eq!(available(&files), Some(6000));
    }
}
