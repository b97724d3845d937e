#include <attention.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#ifdef HAS_SSE_DOT
extern "C" float attention_dot(const float* left, const float* right, long count);
#else
static float attention_dot(const float* left, const float* right, long count) {
    return std::inner_product(left, left + count, right, 0.0f);
}
#endif

std::vector<attention::Kernel>& attention::kernels() {
    static std::vector<Kernel> all;
    return all;
}

void attention::forward_on_cpu(int head, const Problem& problem) {
    const auto *query = static_cast<const float*>(problem.query), *keys = static_cast<const float*>(problem.keys);
    const auto* values = static_cast<const float*>(problem.values);
    std::vector<float> weights(problem.length);
    for (int row = 0; row < problem.length; ++row) {
        weights[row] = attention_dot(query, keys + row * head, head) / std::sqrt(float(head));
    }
    const float highest = *std::max_element(weights.begin(), weights.end());
    for (float& weight : weights) weight = std::exp(weight - highest);
    const float total = std::accumulate(weights.begin(), weights.end(), 0.0f);
    for (int column = 0; column < head; ++column) {
        float sum = 0;
        for (int row = 0; row < problem.length; ++row) sum += weights[row] * values[row * head + column];
        static_cast<float*>(problem.output)[column] = sum / total;
    }
}
