use crate::facts_of;
use opforge_scan::{Facts, Side};

fn sides(facts: &Facts) -> Vec<(&str, bool, bool)> {
    facts.references.iter().map(|it| (&*it.name, it.from_device, it.certain)).collect()
}

#[test]
fn reads_cuda() {
    let text = "__device__ int helper(int); int blocks(); __global__ void other(int*);
        __host__ __device__ inline int both(int n) { return helper(n); }
        __device__ int scale; __host__ __device__ int shared_code() { return 1; }
        template <class T> __global__ void __launch_bounds__(64) kernel(T* p) { extern __shared__ T s[]; *p = both(s[0]); }
        void launch(int* p) { kernel<int><<<blocks(), 64>>>(p);
            other<<<dim3(1, 2), 1>>>(p); }";
    let facts = facts_of("a.cu", text);
    assert_eq!(sides(&facts), [("helper", true, true), ("blocks", false, true), ("other", false, true)]);
    let defined: Vec<_> = facts.definitions.iter().map(|it| (&*it.name, it.side)).collect();
    assert_eq!(defined, [("scale", Side::Device), ("shared_code", Side::Both), ("launch", Side::Host)]);
}

#[test]
fn a_sycl_kernel_is_device_code() {
    let text = "#include <sycl/sycl.hpp>\nSYCL_EXTERNAL int twice(int); int size(); SYCL_EXTERNAL int thrice(int);
        SYCL_EXTERNAL int own(int n) { return n; }
        struct F { void operator()() const { thrice(1); } };
        void run(sycl::queue& q, int* p) { q.submit([&](sycl::handler& h) {
            h.parallel_for(size(),
                [=](sycl::id<1> i) { p[i] = twice(1); }); });
            q.single_task(F{}); }";
    let facts = facts_of("a.sycl", text);
    assert_eq!(sides(&facts), [("thrice", true, true), ("size", false, true), ("twice", true, true)]);
    assert_eq!(facts.definitions[0].side, Side::Both);
}

#[test]
fn names_sycl_kernels() {
    let text = "namespace n { class Named; template <class T> class Of; namespace { struct Hidden { void operator()() const {} }; }
        template <class K> void submit(sycl::queue q, K k) { q.template single_task<K>(k); }
        struct Passed { void operator()() const {} };
        void run(sycl::queue q) {
            q.parallel_for<class Named>(1, [](int) {});
            q.single_task<class Local>([] {});
            q.single_task<Of<int>>([] {});
            q.single_task(Hidden{});
            q.single_task([] {});
            submit(q, Passed()); } }";
    let facts = facts_of("a.sycl", text);
    let rows: Vec<_> = facts.kernels.iter().map(|it| (&*it.name, it.place.line, it.anonymous, it.certain)).collect();
    let expected = [
        ("n::Named", 5, false, true),
        ("n::run(sycl::queue)::Local", 6, false, true),
        ("n::Of<int>", 7, false, true),
        ("n::(anonymous namespace)::Hidden", 8, true, true),
        ("n::Passed", 2, false, false),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_branch_for_the_host_pass_is_no_device_use() {
    let text = "int on_host(); __host__ __device__ int either();
        __host__ __device__ inline int f() {\n#ifndef __CUDA_ARCH__\nreturn on_host() + either();\n#endif\n}
        __global__ void kernel() { f(); }";
    assert_eq!(sides(&facts_of("a.cu", text)), [("either", true, false), ("on_host", false, false)]);
}
