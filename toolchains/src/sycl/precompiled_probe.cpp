// <cassert> has no guard, so reading it again may change this macro.
#ifdef assert
void opforge_probe_assert(int value) { assert(value); }
#endif

// Uses each thing that one pass tells the other, or tells the runtime.
#include <sycl/sycl.hpp>
namespace opforge_probe {
struct Base { int offset; };
struct Captured : Base { float *floats; double *doubles; sycl::half *halves; short shorts[3]; };
constexpr sycl::specialization_id<int> factor{3};
static sycl::ext::oneapi::experimental::device_global<int> total;
struct Functor {
  Captured captured;
  sycl::accessor<int> out;
  [[sycl::reqd_work_group_size(4)]] void operator()(sycl::nd_item<1> item, sycl::kernel_handler handler) const {
    total = captured.offset * handler.get_specialization_constant<factor>();
    out[item.get_global_id()] = sycl::exp(*captured.floats);
    *captured.doubles *= 3;
  }
};
void launch(sycl::handler &handler, Functor functor) {
  handler.set_specialization_constant<factor>(4);
  handler.parallel_for(sycl::nd_range<1>(4, 4), functor);
  handler.parallel_for<class Lambda>(sycl::range<1>(4), [it = functor.captured](sycl::id<1> at) { it.halves[at] += 1; });
}
}
