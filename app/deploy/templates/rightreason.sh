#!/usr/bin/env bash
# `rightreason` on the server. It runs as the service's user in /srv/rightreason, so the study's
# folder is `study`. `rightreason answers` writes a fresh, verified backup to standard output.
set -euo pipefail
umask 077

[ "$(id -u)" = 0 ] || exec sudo "$0" "$@"
cd /srv/rightreason
# Read as systemd reads it for the service: nothing in a value is run or expanded.
setting='^\s*([A-Za-z_][A-Za-z0-9_]*)\s*=\s*("(.*)"|'"'(.*)'"'|(.*\S)?)\s*$'
if [ -e environment ]; then
    while IFS= read -r line || [ -n "$line" ]; do
        [[ $line =~ $setting ]] || continue
        export "${BASH_REMATCH[1]}=${BASH_REMATCH[3]}${BASH_REMATCH[4]}${BASH_REMATCH[5]}"
    done <environment
fi
command=(runuser -u rightreason -- program/bin/rightreason)
[ "${1:-}" = answers ] || exec "${command[@]}" "$@"

if [ -t 1 ]; then
    echo "Error: This writes a database. Send it to a file: rightreason answers > answers.db" >&2
    exit 1
fi
copy=study/backups/brought-home-$(date -u +%Y%m%d-%H%M%S-%N).db
trap 'rm -f "$copy"' EXIT
"${command[@]}" backup study --out "$copy" >/dev/null
runuser -u rightreason -- cat "$copy"
