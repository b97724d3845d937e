// Called from a kernel in another source, which is what `rdc` is for.
__device__ float multiply_add(float a, float b, float c) { return a * b + c; }
