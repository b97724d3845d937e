//! A small source, on which the stages are compared with the driver.

use object::{Object, ObjectSection};
use opforge_base::Abi;

use crate::intent::{Language, Options};
use crate::preprocessing::Preprocessing;
use crate::stage::Declined;
use crate::toolchain::Toolchain;

/// It has two kernels, and includes nothing, so that it takes a fraction of a second.
pub const PROBE: &str = "\
template <class Name, class Body>
#ifdef __SYCL_DEVICE_ONLY__
__attribute__((sycl_kernel))
#endif
void opforge_launch(const Body &body) { body(); }
template <class Number> struct OpforgeScale {
  Number *value;
  void operator()() const { *value = *value * 3 + 1; }
};
void opforge_probe(int *whole, float *real) {
  opforge_launch<OpforgeScale<int>>(OpforgeScale<int>{whole});
  opforge_launch<OpforgeScale<float>>(OpforgeScale<float>{real});
}
";

impl Toolchain {
    pub fn require_stages(&self) -> Result<(), Declined> {
        match cfg!(target_os = "linux") && self.target.abi == Abi::Linux {
            true => Ok(()),
            false => Err("icpx's stages are split only on Linux and for Linux"),
        }
    }

    /// `options` without what only a source's text could depend on, so that many targets share one probe.
    pub fn probe_options(&self, options: &Options) -> Options {
        let mut probe = Options { pch: Vec::new(), ..options.clone() };
        if Preprocessing::of(self.target, Language::Sycl, &probe).forced_includes.is_empty() {
            probe.defines.clear();
            probe.include.clear();
        }
        probe.flags.push("-w".to_owned());
        probe.sycl.flags.push("-w".to_owned());
        probe
    }
}

/// Whether two objects have the same sections, byte for byte. The tables of names and the host's debug information are
/// left out, since they name the driver's temporary files.
pub fn have_same_code(first: &[u8], second: &[u8]) -> bool {
    let first = sections(first);
    first.as_ref().is_some_and(|sections| !sections.is_empty()) && first == sections(second)
}

fn sections(object: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let mut sections = Vec::new();
    for section in object::File::parse(object).ok()?.sections() {
        let name = section.name().ok()?;
        if !name.contains(".debug_") && ![".symtab", ".strtab"].contains(&name) {
            sections.push((name, section.data().ok()?));
        }
    }
    Some(sections)
}
