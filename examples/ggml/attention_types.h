// Tells ggml's CUDA backend that its attention kernels are compiled for every pair of key and value types.
#pragma once

#define WITH_EVERY_VALUE_TYPE(KEY)                                                                       \
  constexpr bool GGML_CUDA_FA_##KEY##_F16 = true, GGML_CUDA_FA_##KEY##_BF16 = true,                      \
                 GGML_CUDA_FA_##KEY##_Q4_0 = true, GGML_CUDA_FA_##KEY##_Q4_1 = true,                     \
                 GGML_CUDA_FA_##KEY##_Q5_0 = true, GGML_CUDA_FA_##KEY##_Q5_1 = true,                     \
                 GGML_CUDA_FA_##KEY##_Q8_0 = true;

WITH_EVERY_VALUE_TYPE(F16)
WITH_EVERY_VALUE_TYPE(BF16)
WITH_EVERY_VALUE_TYPE(Q4_0)
WITH_EVERY_VALUE_TYPE(Q4_1)
WITH_EVERY_VALUE_TYPE(Q5_0)
WITH_EVERY_VALUE_TYPE(Q5_1)
WITH_EVERY_VALUE_TYPE(Q8_0)
