//! examples/attention: a matrix, a file for newer GPUs, assembly and a CMake package.

use crate::support::*;

#[requires(cmake, ninja, nvcc)]
#[test]
fn the_attention_example_has_a_kernel_for_each_combination_and_architecture() {
    let project = Project::copy_of("examples/attention").with("TORCH_CUDA_ARCH_LIST", "");
    assert!(project.read("opforge.toml").lines().count() <= 30);
    let kernels = |archs: &str| {
        let text = project.output_of("demo", &["-D", archs]);
        assert!(text.contains("head 64: 2.50, crc ") && text.contains("head 128: 2.50, crc "), "{text}");
        let mut kernels: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("kernel ")).collect();
        kernels.sort_unstable();
        kernels.join(", ")
    };
    assert_eq!(kernels("archs=8.0"), "128 float sm_80, 128 half sm_80, 64 float sm_80, 64 half sm_80");
    assert_eq!(project.opforge(&["check", "-D", "archs=8.0"]).expect(0).findings(), [""; 0]);

    // Its instruction would not assemble for 8.0.
    project.edit("opforge.toml", "[64, 128], TYPE = [\"float\", \"half\"]", "[64], TYPE = [\"half\"]");
    assert_eq!(kernels("archs=8.0;9.0+PTX"), "64 half sm_80, 64 half sm_90");
}
