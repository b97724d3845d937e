#pragma once

#include <string_view>
#include <vector>

namespace attention {

/// One query against `length` keys and values, each a row of the head's size.
struct Problem {
    const void* query;
    const void* keys;
    const void* values;
    void* output;
    int length;
};

/// A GPU kernel. Its problem must be in device memory.
struct Kernel {
    int head;
    std::string_view type;
    /// The oldest compute capability that runs it.
    int oldest;
    void (*launch)(const Problem&);
};

/// Each kernel adds itself when its library is loaded.
std::vector<Kernel>& kernels();

/// The same on the CPU, in floats. `head` must be a multiple of four.
void forward_on_cpu(int head, const Problem& problem);

}  // namespace attention
