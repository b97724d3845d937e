// Lists the kernels that were built, and runs the CPU path, which needs no GPU.
#include <attention.h>
#include <zlib.h>

#include <cmath>
#include <cstdio>
#include <string>

int main() {
    for (const auto& kernel : attention::kernels()) {
        std::printf("kernel %d %s sm_%d\n", kernel.head, std::string(kernel.type).c_str(), kernel.oldest);
    }
    for (int head : {64, 128}) {
        // The second key scores ln 3 more than the first, so the values 1 and 3 are weighed 1 to 3.
        std::vector<float> query(head, 1), keys(head, 0), values(head, 1), output(head);
        keys.resize(2 * head, std::log(3.0f) / std::sqrt(float(head)));
        values.resize(2 * head, 3);
        attention::forward_on_cpu(head, {query.data(), keys.data(), values.data(), output.data(), 2});

        std::vector<Bytef> quantised;
        for (float value : output) quantised.push_back(Bytef(std::lround(value * 10)));
        std::printf("head %d: %.2f, crc %08lx\n", head, output[0], crc32(0, quantised.data(), head));
    }
}
