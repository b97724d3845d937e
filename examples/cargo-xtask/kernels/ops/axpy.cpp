#include <sycl/sycl.hpp>

#include "../vectors.h"

int vectors_axpy(float a, const float* x, float* y, std::size_t count) try {
  const sycl::range<1> range(count);
  sycl::buffer<float> xs(x, range), ys(y, range);
  sycl::queue{}.submit([&](sycl::handler& handler) {
    sycl::accessor in{xs, handler, sycl::read_only};
    sycl::accessor out{ys, handler};
    handler.parallel_for(range, [=](sycl::id<1> index) { out[index] += a * in[index]; });
  });
  return 0;
} catch (const sycl::exception&) {
  return 1;
}
