//! The table of languages. A new one is a row here, and a function that makes its command in the toolchains.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Language {
    C,
    #[default]
    Cxx,
    Sycl,
    Cuda,
    Hip,
    /// In the GNU syntax. A `.S` file is preprocessed, and a `.s` file is not.
    Assembly,
    /// Windows resources.
    Resource,
}

struct Row {
    language: Language,
    /// As the manifest's `language` has it.
    name: &'static str,
    /// How its files' names end. Case counts only where two languages differ by it.
    endings: &'static [&'static str],
    /// The scanner reads it, and the manifest's `language` may have it compiled as another of the family.
    is_c_family: bool,
    /// Its objects need the C++ runtime.
    is_cxx: bool,
    has_device_code: bool,
    is_only_for_windows: bool,
    /// The seconds and MiB that a compile is taken to need until it has run once. The memory is that of a heavy source,
    /// since too low a guess can take the machine down and too high a one only slows the first build.
    guess: (u64, u64),
}

const CXX: Row = Row {
    language: Language::Cxx,
    name: "c++",
    endings: &[".cc", ".cpp", ".cxx", ".c++", ".C"],
    is_c_family: true,
    is_cxx: true,
    has_device_code: false,
    is_only_for_windows: false,
    guess: (2, 1024),
};
const GPU: Row = Row { has_device_code: true, guess: (10, 4096), ..CXX };
const OTHER: Row = Row { is_c_family: false, is_cxx: false, guess: (1, 64), ..CXX };

/// In the order of [`Language`].
const TABLE: &[Row] = &[
    Row { language: Language::C, name: "c", endings: &[".c"], is_cxx: false, guess: (1, 192), ..CXX },
    CXX,
    Row {
        language: Language::Sycl,
        name: "sycl",
        endings: &[".sycl", ".sycl.cpp", ".dp.cpp"],
        guess: (10, 3072),
        ..GPU
    },
    Row { language: Language::Cuda, name: "cuda", endings: &[".cu"], ..GPU },
    Row { language: Language::Hip, name: "hip", endings: &[".hip"], ..GPU },
    Row { language: Language::Assembly, name: "assembly", endings: &[".S", ".s"], ..OTHER },
    Row { language: Language::Resource, name: "resource", endings: &[".rc"], is_only_for_windows: true, ..OTHER },
];

const HEADER_ENDINGS: [&str; 10] = [".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inc", ".inl", ".ipp", ".tcc"];

/// The end of `name`, if that is `ending` in any case and something stands before it.
fn end_like<'a>(name: &'a [u8], ending: &str) -> Option<&'a [u8]> {
    let start = name.len().checked_sub(ending.len()).filter(|&start| start > 0)?;
    Some(&name[start..]).filter(|own| own.eq_ignore_ascii_case(ending.as_bytes()))
}

fn file_name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// By the end of the file's name.
pub fn is_header_name(name: &[u8]) -> bool {
    HEADER_ENDINGS.iter().any(|ending| end_like(name, ending).is_some())
}

pub fn is_header(path: impl AsRef<Path>) -> bool {
    is_header_name(file_name(path.as_ref()))
}

/// A header or a source.
pub fn is_code(path: &Path) -> bool {
    is_header(path) || Language::of_file(path).is_some()
}

impl Language {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.name == name).map(|row| row.language)
    }

    /// By the longest ending that fits.
    pub fn of_file(path: impl AsRef<Path>) -> Option<Self> {
        let name = file_name(path.as_ref());
        let mut best = None;
        for row in TABLE {
            for ending in row.endings {
                if let Some(own) = end_like(name, ending) {
                    best = best.max(Some((ending.len(), own == ending.as_bytes(), row.language)));
                }
            }
        }
        best.map(|(.., language)| language)
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn is_c_family(self) -> bool {
        self.row().is_c_family
    }

    pub fn is_cxx(self) -> bool {
        self.row().is_cxx
    }

    pub fn has_device_code(self) -> bool {
        self.row().has_device_code
    }

    pub fn is_only_for_windows(self) -> bool {
        self.row().is_only_for_windows
    }

    /// The time and the bytes of memory that a compile is taken to need until it has run once.
    pub fn guess(self) -> (Duration, u64) {
        let (seconds, mebibytes) = self.row().guess;
        (Duration::from_secs(seconds), mebibytes << 20)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_variants() {
        assert!(TABLE.iter().all(|row| row.language.name() == row.name));
    }

    #[test]
    fn the_longest_ending_decides_and_case_parts_c_from_cxx() {
        let names = ["a.c", "a.C", "a.CPP", "a.dp.cpp", "a.CU", "a.s", "a.RC", "a.h", ".c", "é"];
        let languages = names.map(|name| Language::of_file(name).map_or("", Language::name));
        assert_eq!(languages, ["c", "c++", "c++", "sycl", "cuda", "assembly", "resource", "", "", ""]);
    }

    #[test]
    fn a_header_is_told_by_the_end_of_its_own_name() {
        let paths = ["a.h", "d/a.HPP", "a.b.inl", "a.cpp", "d/.h", "a.h/b", "ah"];
        assert_eq!(paths.map(is_header), [true, true, true, false, false, false, false]);
    }
}
