# shellcheck shell=bash
# What the tests of the Python build backend run: frontends, a PyTorch for the CPU, and a Python for Windows.

# The build backend's own dependencies are here for mypy.
python_packages python pip==26.3.1 build==1.6.1 uv==0.13.15 maturin==1.17.2 auditwheel==6.8.2 patchelf==0.19.3.0 \
  pytest==9.2.0 pytest-xdist==3.9.0 pathspec==1.1.1 pyproject-metadata==0.12.1

# Isolated builds install from this directory, so that no test asks an index. The tests run under the lab's Python.
python_wheels() {
  local directory=$OPFORGE_LAB/python-wheels
  [[ -e $directory/.complete && $(<"$directory/.complete") == "$*" ]] && return

  echo "downloading $*"
  rm -rf "$directory"
  "$OPFORGE_LAB/python/bin/pip" download --quiet --disable-pip-version-check --only-binary :all: --dest "$directory" "$@"
  echo "$*" >"$directory/.complete"
}
python_wheels pip==26.3.1 maturin==1.17.2 pathspec==1.1.1 pyproject-metadata==0.12.1 \
  pybind11==3.1.0 nanobind==3.1.0 cython==3.3.1

# The build without oneMKL is the smallest: 1 GB with its Python.
conda_packages torch python=3.12 pytorch-cpu=2.13.0 nomkl numpy
conda_packages windows/python --platform=win-64 python=3.12
