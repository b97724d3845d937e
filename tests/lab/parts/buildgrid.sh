# shellcheck shell=bash
# For the slow tier: BuildGrid with its database, and a worker, which only Debian unstable packages.

if [[ ${slow:-} && ! -e $OPFORGE_LAB/buildgrid/.complete ]]; then
  unstable_packages buildgrid buildbox
  unstable_program buildgrid buildbox-worker "$OPFORGE_LAB/buildgrid/usr/bin/buildbox-worker"
  conda_packages buildgrid/server python=3.13 pip postgresql=17
  "$OPFORGE_LAB/buildgrid/server/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    buildgrid==0.9.1
  touch "$OPFORGE_LAB/buildgrid/.complete"
fi
