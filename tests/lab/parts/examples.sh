# shellcheck shell=bash
# What the projects in examples/ are built from or against.

python_packages cython cython==3.3.1
expose cython cython
debian_packages python3-dev

# oneMKL's headers, without its gigabyte of libraries. Neither package depends on anything else.
python_packages mkl onemkl-sycl-include==2025.3.1 mkl-include==2025.3.1

# Likewise cuBLAS's headers.
conda_packages cublas --no-deps libcublas-dev=12.9.1.4

if [[ ! -e $OPFORGE_LAB/ggml/.complete ]]; then
  echo "fetching ggml"
  "${here:?}/../../examples/ggml/fetch.sh" "$OPFORGE_LAB/ggml"
  touch "$OPFORGE_LAB/ggml/.complete"
fi
