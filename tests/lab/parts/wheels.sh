# shellcheck shell=bash
# Vendors' toolkits as pip lays them out, in newer releases than the rest of the lab has.

python_packages cuda-wheels nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.79 nvidia-cuda-crt==13.5.79 nvidia-cuda-runtime==13.5.76

# For the slow tier: oneMKL and the SYCL runtime for Windows, which unpack to 1.4 GB.
if [[ ${slow:-} ]]; then
  windows_wheels windows/oneapi mkl==2026.2.2 mkl-devel==2026.2.2 mkl-include==2026.2.2 intel-openmp==2026.3.0
  windows_wheels windows/sycl intel-sycl-rt==2026.2.0 intel-cmplr-lib-ur==2026.2.0 intel-cmplr-lib-rt==2026.2.0 \
    intel-opencl-rt==2026.2.0 umf==1.2.0 tcmlib==1.6.0 tbb==2023.2.0
  # As the installer of Intel's OpenCL driver for the CPU does.
  wine reg add 'HKLM\SOFTWARE\Khronos\OpenCL\Vendors' /f /t REG_DWORD /d 0 \
    /v "Z:${OPFORGE_LAB//\//\\}\\windows\\sycl\\Library\\bin\\intelocl64.dll" </dev/null >/dev/null 2>&1
fi
