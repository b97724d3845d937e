# shellcheck shell=bash
# Intel's GPU compiler, which icpx runs to compile ahead of time. Debian 12's is too old for today's GPUs.

if [[ ! -e $OPFORGE_LAB/ocloc/.complete ]]; then
  unstable_packages ocloc intel-ocloc libigc2 libigdfcl2
  unstable_program ocloc ocloc "$OPFORGE_LAB"/ocloc/usr/bin/ocloc-*
  touch "$OPFORGE_LAB/ocloc/.complete"
fi
expose ocloc ocloc
