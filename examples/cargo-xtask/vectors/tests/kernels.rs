//! Runs each kernel on the default SYCL device.

use vectors::Op;

#[test]
fn the_kernels_give_the_right_numbers() -> Result<(), Box<dyn std::error::Error>> {
    let (x, mut y) = ([4.0, 8.0, 12.0], [8.0, 0.0, 20.0]);
    Op::load("lerp")?.run(0.25, &x, &mut y)?;
    assert_eq!(y, [5.0, 6.0, 14.0]);
    Op::load("axpy")?.run(2.0, &x, &mut y)?;
    assert_eq!(y, [13.0, 22.0, 38.0]);
    Ok(())
}
