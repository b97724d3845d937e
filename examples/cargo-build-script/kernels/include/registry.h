#pragma once

#include <cstddef>

namespace pointwise {

using Op = void (*)(float* values, std::size_t count);

struct Registrar {
  Registrar(const char* name, Op op);
};

}  // namespace pointwise
