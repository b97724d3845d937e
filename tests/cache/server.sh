#!/bin/bash
# server.sh PORT DIRECTORY [MOUNT...]: runs a Remote Execution API server on loopback, in the foreground, with its files
# in DIRECTORY. Its actions run in a sandbox that sees the system, the lab's toolkits, and each MOUNT, written
# HERE:THERE.
set -euo pipefail
lab=${OPFORGE_LAB:-$HOME/.cache/opforge-lab}
mounts=(/usr:/usr /bin:/bin /lib:/lib /lib64:/lib64 "$lab/sycl:$lab/sycl" "$lab/cuda:$lab/cuda" "${@:3}")
exec "$lab/buildbox/buildbox-casd" --bind="127.0.0.1:$1" --jobs=2 --cache-failures=false --reserved=0 \
  --buildbox-run="$lab/buildbox/buildbox-run" --runner-arg=--staging-mode=copy-or-link \
  "${mounts[@]/#/--runner-arg=--bind-mount=}" "$2"
