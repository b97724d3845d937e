# shellcheck shell=bash
# Vendors' toolkits as pip lays them out, in newer releases than the rest of the lab has.

python_packages cuda-wheels nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.79 nvidia-cuda-crt==13.5.79 nvidia-cuda-runtime==13.5.76

# For the slow tier: oneMKL for Windows, which unpacks to 800 MB.
if [[ ${slow:-} ]]; then
  windows_wheels windows/oneapi mkl==2026.2.2 mkl-devel==2026.2.2 mkl-include==2026.2.2 intel-openmp==2026.3.0
fi
