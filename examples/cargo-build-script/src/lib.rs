//! Runs the SYCL ops in `kernels/ops` by name.

use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    fn pointwise_apply(name: *const c_char, values: *mut f32, count: usize) -> c_int;
}

/// Replaces each value with what the op `name` makes of it.
pub fn apply(name: &CStr, values: &mut [f32]) -> Result<(), &'static str> {
    // SAFETY: the name ends with a null, and the op stays within `count`.
    match unsafe { pointwise_apply(name.as_ptr(), values.as_mut_ptr(), values.len()) } {
        0 => Ok(()),
        1 => Err("there is no such op"),
        _ => Err("the SYCL device failed"),
    }
}
