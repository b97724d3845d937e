# shellcheck shell=bash
# A CMake and a Meson project from Debian, which the ninja drop-in builds beside ninja, and abseil for the slow tier.

debian_sources ninja-projects cjson fribidi
debian_sources real-projects abseil
