#include "registry.h"

#include <map>
#include <string>

static std::map<std::string, pointwise::Op>& ops() {
  static std::map<std::string, pointwise::Op> ops;
  return ops;
}

pointwise::Registrar::Registrar(const char* name, Op op) { ops()[name] = op; }

// Returns 1 if there is no such op, and 2 if it failed. No exception may reach Rust.
extern "C" int pointwise_apply(const char* name, float* values, std::size_t count) try {
  const auto found = ops().find(name);
  if (found == ops().end()) return 1;
  found->second(values, count);
  return 0;
} catch (...) {
  return 2;
}
