#!/bin/bash
# buildgrid.sh PART PORT DIRECTORY: runs one part of a BuildGrid on loopback, in the foreground, with its files in
# DIRECTORY. Start `database`, then `server`, then any `worker`. `queued` prints how many operations still wait for a
# worker.
set -euo pipefail
part=$1 port=$2 directory=$3
lab=${OPFORGE_LAB:-$HOME/.cache/opforge-lab}
bin=$lab/buildgrid/server/bin
database="postgresql://bgd@/postgres?host=$directory"
[[ -e $lab/buildgrid/.complete ]] || { echo 'error: run tests/lab/setup.sh --slow' >&2 && exit 1; }
cd "$directory"

case $part in
database)
  # PostgreSQL refuses to run as root.
  as_user=(bwrap --dev-bind / / --unshare-user --uid 1000)
  "${as_user[@]}" "$bin/initdb" --no-sync --auth trust --username bgd database
  exec "${as_user[@]}" "$bin/postgres" -D database -F -h '' -k "$directory"
  ;;
server)
  until "$bin/pg_isready" --quiet --host "$directory"; do sleep 0.1; done
  [[ -e grid.yml ]] || "$bin/bgd" migrate apply "$database"
  # Ten calls at once is its default on two cores. It counts those of its workers too.
  cat >grid.yml <<END
server: [!channel {address: "127.0.0.1:$port", insecure-mode: true}]
connections: [!sql-connection &sql {connection-string: "$database"}]
storages: [!disk-storage &cas {path: cas}]
caches: [!lru-action-cache &results {storage: *cas, max-cached-refs: 1000}]
schedulers: [!sql-scheduler &jobs {sql: *sql, storage: *cas, action-cache: *results}]
instances:
  - name: ""
    services: [!action-cache {cache: *results}, !execution {scheduler: *jobs}, !cas {storage: *cas}, !bytestream {storage: *cas}]
thread-pool-size: 10
END
  exec "$bin/bgd" server start grid.yml
  ;;
worker)
  mounts=(/usr:/usr /bin:/bin /lib:/lib /lib64:/lib64)
  exec "$lab/buildgrid/bin/buildbox-worker" --remote="http://127.0.0.1:$port" --buildbox-run="$lab/buildbox/buildbox-run" \
    --runner-arg=--disable-localcas "${mounts[@]/#/--runner-arg=--bind-mount=}" worker
  ;;
queued)
  # Stage 2 is the API's QUEUED.
  exec "$bin/psql" --no-psqlrc --tuples-only --no-align "$database" \
    --command 'select count(*) from jobs where stage = 2 and not cancelled'
  ;;
esac
