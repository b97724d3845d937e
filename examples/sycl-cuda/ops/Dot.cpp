#include <sycl/sycl.hpp>

#include "mixed.h"

namespace mixed {

static Registrar registrar("dot");

class SumKernel;

// Uses another op, which is a library of its own.
float dot(const Vector& left, const Vector& right) {
  Vector products = multiply(left, right);
  {
    sycl::buffer values{products};
    sycl::queue{}.submit([&](sycl::handler& handler) {
      sycl::accessor all{values, handler};
      handler.single_task<SumKernel>([=] {
        for (size_t index = 1; index < all.size(); ++index) all[0] += all[index];
      });
    });
  }
  return products[0];
}

}  // namespace mixed
