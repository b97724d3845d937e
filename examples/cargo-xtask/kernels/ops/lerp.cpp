#include <sycl/sycl.hpp>

#include "../vectors.h"

// This op calls another, which is a library of its own. Nobody has to declare that.
int vectors_lerp(float t, const float* x, float* y, std::size_t count) try {
  {
    sycl::buffer<float> ys(y, sycl::range<1>(count));
    sycl::queue{}.submit([&](sycl::handler& handler) {
      sycl::accessor out{ys, handler};
      handler.parallel_for(ys.get_range(), [=](sycl::id<1> index) { out[index] *= t; });
    });
  }
  return vectors_axpy(1 - t, x, y, count);
} catch (const sycl::exception&) {
  return 1;
}
