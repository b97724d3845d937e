//! Loads an op's library when it is first wanted.

use std::error::Error;
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::{Library, library_filename};

type Kernel = unsafe extern "C" fn(f32, *const f32, *mut f32, usize) -> i32;

/// One of the functions in `kernels/vectors.h`.
pub struct Op(Kernel);

impl Op {
    /// `name` is that of a source in `kernels/ops`.
    pub fn load(name: &str) -> Result<Self, Box<dyn Error>> {
        let directory = Path::new(env!("VECTORS_KERNELS")).join(if cfg!(windows) { "bin" } else { "lib" });
        // SAFETY: the library's initialisers only register its kernels.
        let library = unsafe { Library::new(directory.join(library_filename(format!("op-{name}")))) };
        // It stays loaded, since the SYCL runtime keeps pointers into it.
        let library = ManuallyDrop::new(library.map_err(|error| format!("{error}; run `cargo xtask` first"))?);
        // SAFETY: every op has this signature.
        Ok(Self(*unsafe { library.get(format!("vectors_{name}").as_bytes()) }?))
    }

    /// Runs the kernel, which writes to `y`.
    pub fn run(&self, scalar: f32, x: &[f32], y: &mut [f32]) -> Result<(), Box<dyn Error>> {
        assert_eq!(x.len(), y.len());
        // SAFETY: both slices have this length.
        match unsafe { self.0(scalar, x.as_ptr(), y.as_mut_ptr(), y.len()) } {
            0 => Ok(()),
            _ => Err("the SYCL device failed".into()),
        }
    }
}
