# shellcheck shell=bash
# The toolkits that imports and HIP are tested with. Neither is on PATH: tests set ROCM_PATH and CUPTI_ROOT.

# Debian's HIP, unpacked: its hipcc would upgrade libc, and headers in /usr would be found by tests that expect none.
debian_packages libamd-comgr2 libhsa-runtime64-1 libnuma1 zlib1g-dev g++-aarch64-linux-gnu qemu-user
if [[ ! -e $OPFORGE_LAB/rocm/.complete ]]; then
  echo "unpacking HIP"
  rm -rf "$OPFORGE_LAB/rocm" "$OPFORGE_LAB/rocm.packages"
  mkdir "$OPFORGE_LAB/rocm.packages"
  as_root apt-get update -qq
  (
    cd "$OPFORGE_LAB/rocm.packages" || exit
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" libamdhip64-dev libamdhip64-5 rocm-device-libs
    for package in ./*.deb; do dpkg --extract "$package" .; done
  )
  mv "$OPFORGE_LAB/rocm.packages/usr" "$OPFORGE_LAB/rocm"
  rm -r "$OPFORGE_LAB/rocm.packages"
  touch "$OPFORGE_LAB/rocm/.complete"
fi

conda_packages cupti --no-deps cuda-cupti=12.9.79 cuda-cupti-dev=12.9.79
