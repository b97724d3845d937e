//! Runs each kernel on the default SYCL device.

use pointwise::apply;

#[test]
fn the_kernels_give_the_right_numbers() {
    let mut values = [-2.0, 0.5, 3.0];
    apply(c"relu", &mut values).unwrap();
    assert_eq!(values, [0.0, 0.5, 3.0]);
    apply(c"square", &mut values).unwrap();
    assert_eq!(values, [0.0, 0.25, 9.0]);
    assert_eq!(apply(c"cube", &mut values), Err("there is no such op"));
}
