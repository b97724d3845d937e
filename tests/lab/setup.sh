#!/bin/bash
# Installs the toolchains that the tests run, on Debian 12 for x86-64. Debian's packages go in as
# root or through sudo; all else goes under $OPFORGE_LAB. What is already there is left alone.
# With --slow it adds what only the slow tier needs. Afterwards: . tests/lab/env.sh
set -euo pipefail
[[ $# == 0 || $* == --slow ]] || { echo 'usage: tests/lab/setup.sh [--slow]' >&2 && exit 2; }
# shellcheck disable=SC2034 # The parts read it.
slow=${1:-}

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR
. "$here/env.sh"
# shellcheck source-path=SCRIPTDIR
. "$here/debian.sh"

fail() {
  printf '%s\n' "error: $1" "${@:2}" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "installing Debian's packages needs root, and sudo was not found" "help: as root, run: $*"
  fi
}

# debian_packages NAME...
debian_packages() {
  command -v dpkg-query >/dev/null || fail "the lab is made from Debian 12's packages, and dpkg was not found"

  # dpkg also knows removed packages, so being listed is not enough.
  local installed
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
  local name missing=()
  for name; do
    grep -qxF "installed $name" <<<"$installed" || missing+=("$name")
  done
  ((${#missing[@]})) || return 0

  echo "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# conda_has PREFIX [OPTION]... NAME[=VERSION[=BUILD]]...
conda_has() {
  local prefix=$1 spec name version build
  shift
  [[ -e $prefix/.complete ]] || return 1
  for spec; do
    IFS='=' read -r name version build <<<"$spec"
    [[ $name == --* ]] || (cd "$prefix/conda-meta" && compgen -G "$name-$version*-${build:-*}.json" >/dev/null) || return 1
  done
}

# conda_packages DIRECTORY [--no-deps] [--platform=NAME] NAME[=VERSION[=BUILD]]...
conda_packages() {
  local prefix=$OPFORGE_LAB/$1
  shift
  conda_has "$prefix" "$@" && return

  echo "installing $*"
  rm -rf "$prefix"
  "$OPFORGE_LAB/rattler/bin/python" "$here/conda.py" --cache "$OPFORGE_LAB/conda-cache" "$prefix" "$@"
  touch "$prefix/.complete"
}

# python_packages DIRECTORY NAME==VERSION...
python_packages() {
  local prefix=$OPFORGE_LAB/$1
  shift
  [[ -e $prefix/.complete && $(<"$prefix/.complete") == "$*" ]] && return

  echo "installing $*"
  python3 -m venv --clear "$prefix"
  "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"
  echo "$*" >"$prefix/.complete"
}

# windows_wheels DIRECTORY NAME==VERSION...
windows_wheels() {
  local prefix=$OPFORGE_LAB/$1
  shift
  [[ -e $prefix/.complete && $(<"$prefix/.complete") == "$*" ]] && return

  echo "installing $*"
  rm -rf "$prefix"
  "$OPFORGE_LAB/lint/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps \
    --only-binary :all: --platform win_amd64 --target "$prefix" "$@"
  echo "$*" >"$prefix/.complete"
}

# Links single programs into bin/: their own directories also hold a Python, which would shadow the user's.
# expose DIRECTORY PROGRAM...
expose() {
  local directory=$1 program
  shift
  for program; do
    [[ -e $OPFORGE_LAB/bin/$program ]] || ln -sf "../$directory/bin/$program" "$OPFORGE_LAB/bin/"
  done
}

windows_sdk() {
  local sdk=$OPFORGE_LAB/windows/sdk digest
  # The import libraries mirror Wine's DLLs, so Wine's version is an input too.
  digest=$(
    cd "$here/windows-sdk"
    {
      dpkg-query --show wine64 clang-19
      find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum
  )
  [[ -e $sdk/.complete && $(<"$sdk/.complete") == "$digest" ]] && return

  echo "building the stand-in Windows SDK"
  rm -f "$sdk/.complete"
  "$here/windows-sdk/build.sh" "$sdk"
  echo "$digest" >"$sdk/.complete"
}

wine_prefix() {
  local built=$OPFORGE_LAB/windows/sdk/bin/bcryptprimitives.dll
  local installed=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  # The DLL goes in last, so it also marks a finished prefix.
  if [[ ! -e $installed ]]; then
    echo "creating a Wine prefix"
    local log=$OPFORGE_LAB/windows/wineboot.log
    { wine wineboot --init && wine winecfg -v win10; } >"$log" 2>&1 ||
      fail "Wine could not create $WINEPREFIX" "$(<"$log")"
  fi
  cmp -s "$built" "$installed" || cp "$built" "$installed"
}

# Wine refuses a relative prefix, and PATH would lose its meaning at the first cd.
[[ $OPFORGE_LAB == /* ]] || fail "OPFORGE_LAB must be an absolute path, not \"$OPFORGE_LAB\""
mkdir -p "$OPFORGE_LAB/bin"

debian_packages \
  git g++ clang-19 clang-tools-19 lld-19 llvm-19 g++-mingw-w64-x86-64-posix \
  wine wine64 googletest shellcheck python3-venv ca-certificates chromium graphviz make pkg-config strace
# Debian's npm conflicts with other builds of Node.js, which bring their own.
command -v npx >/dev/null || debian_packages nodejs npm

python_packages rattler py-rattler==0.30.0
conda_packages sycl dpcpp_impl_linux-64=2025.3.2 intel-opencl-rt=2025.3.2
conda_packages cuda cuda-nvcc-impl=12.9.86 cuda-cudart-dev cuda-cudart-static cuda-cuobjdump cuda-version=12.9
conda_packages peers ninja=1.13.2 cmake=4.4.4 meson
expose peers ninja cmake ctest meson

python_packages lint ruff==0.17.8 mypy==2.5.0 check-jsonschema==0.40.0
expose lint ruff mypy check-jsonschema
conda_packages audit cargo-deny=0.19.0 actionlint=1.7.12
expose audit cargo-deny actionlint

windows_sdk
wine_prefix

# What only one group of tests needs.
shopt -s nullglob
for part in "$here"/parts/*.sh; do
  # shellcheck source=/dev/null
  . "$part"
done

echo "the lab is ready in $OPFORGE_LAB"
