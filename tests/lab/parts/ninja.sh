# shellcheck shell=bash
# A CMake and a Meson project from Debian, which the ninja drop-in builds beside ninja, and abseil for the slow tier.

# Unpacks the upstream sources, each into a folder of its name. apt gets a state of its own, so this needs no root.
# debian_sources FOLDER NAME...
debian_sources() {
  local prefix=$OPFORGE_LAB/$1 name
  shift
  [[ -e $prefix/.complete && $(<"$prefix/.complete") == "$*" ]] && return

  echo "installing the sources of $*"
  rm -rf "$prefix"
  mkdir -p "$prefix/apt/lists/partial"
  # shellcheck disable=SC2016 # These are apt's variables.
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) main' \
    'Release: bookworm' 'Component: main' | sed -n 1p >"$prefix/apt/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$prefix/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$prefix/apt/lists" -o "Dir::Cache=$prefix/apt" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$prefix/apt" && "${apt[@]}" source --download-only "$@" >/dev/null)
  for name; do
    mkdir "$prefix/$name"
    tar -xf "$prefix/apt/${name}_"*.orig.tar.*z* -C "$prefix/$name" --strip-components 1
  done
  rm -rf "$prefix/apt"
  echo "$*" >"$prefix/.complete"
}

debian_sources ninja-projects cjson fribidi
debian_sources real-projects abseil
