# Unpacks a deployed folder from standard input, and runs its install.sh with these arguments.
set -euo pipefail
upload=$(mktemp -d /var/tmp/rightreason-upload-XXXXXXXX)
trap 'rm -rf "$upload"' EXIT
tar --extract --gzip --directory "$upload" --no-same-owner
# With `tee -p`, an installation that has begun goes on to its end if the connection is cut.
flock --close /run/rightreason-install.lock bash "$upload/install.sh" "$@" </dev/null 2>&1 |
    tee -p /dev/null
