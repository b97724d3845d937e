#pragma once

#include <sycl/sycl.hpp>

namespace pointwise {

template <class Functor>
void map(float* values, std::size_t count) {
  sycl::buffer<float> buffer(values, sycl::range<1>(count));
  sycl::queue{}.submit([&](sycl::handler& handler) {
    sycl::accessor out{buffer, handler};
    handler.parallel_for(buffer.get_range(), [=](sycl::id<1> index) { out[index] = Functor{}(out[index]); });
  });
}

}  // namespace pointwise
