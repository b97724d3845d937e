# shellcheck shell=bash
# Fetches from Debian's archive into the lab. apt gets a state of its own, so nothing here needs root or changes the system.

# Sets `apt` to a command that knows only that suite, on this machine's mirror.
# private_apt STATE deb|deb-src SUITE
private_apt() {
  local state=$1 mirror
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  : >"$state/status"
  # shellcheck disable=SC2016 # This is apt's variable.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 'Component: main' | sed -n 1p)
  echo "$2 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $3 main" >"$state/sources.list"
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
  "${apt[@]}" update
}

# Unpacks the upstream sources, each into a directory of its name.
# debian_sources DIRECTORY NAME...
debian_sources() {
  local prefix=$OPFORGE_LAB/$1 name apt
  shift
  [[ -e $prefix/.complete && $(<"$prefix/.complete") == "$*" ]] && return

  echo "installing the sources of $*"
  rm -rf "$prefix"
  private_apt "$prefix/apt" deb-src bookworm
  (cd "$prefix/apt" && "${apt[@]}" source --download-only "$@" >/dev/null)
  for name; do
    mkdir "$prefix/$name"
    tar -xf "$prefix/apt/${name}_"*.orig.tar.*z* -C "$prefix/$name" --strip-components 1
  done
  rm -rf "$prefix/apt"
  echo "$*" >"$prefix/.complete"
}

# Unpacks packages of Debian unstable with all that they depend on. Unstable moves, so no version can be pinned.
# unstable_packages DIRECTORY NAME...
unstable_packages() {
  local prefix=$OPFORGE_LAB/$1 package apt
  shift
  echo "unpacking $* from Debian unstable"
  rm -rf "$prefix"
  private_apt "$prefix/apt" deb sid
  "${apt[@]}" install -y --download-only --no-install-recommends "$@"
  for package in "$prefix"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$prefix"; done
  rm -rf "$prefix/apt"
}

# Writes DIRECTORY/bin/NAME, which runs PROGRAM with the libc of unstable.
# unstable_program DIRECTORY NAME PROGRAM
unstable_program() {
  local bin=$OPFORGE_LAB/$1/bin libraries=$OPFORGE_LAB/$1/usr/lib/x86_64-linux-gnu
  mkdir -p "$bin"
  printf '#!/bin/sh\nexec "%s/ld-linux-x86-64.so.2" --library-path "%s" "%s" "$@"\n' "$libraries" "$libraries" "$3" >"$bin/$2"
  chmod +x "$bin/$2"
}
