#include <sycl/sycl.hpp>

#include "mixed.h"

namespace mixed {

static Registrar registrar("multiply");

// A kernel needs a name when another compiler does the host pass.
class MultiplyKernel;

Vector multiply(Vector left, const Vector& right) {
  {
    sycl::buffer result{left};
    sycl::buffer<float> factors{right.data(), sycl::range<1>(right.size())};
    sycl::queue{}.submit([&](sycl::handler& handler) {
      sycl::accessor out{result, handler};
      sycl::accessor in{factors, handler, sycl::read_only};
      handler.parallel_for<MultiplyKernel>(result.get_range(), [=](sycl::id<1> index) { out[index] *= in[index]; });
    });
  }
  return left;
}

}  // namespace mixed
