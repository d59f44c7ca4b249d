#!/usr/bin/env bash
# Installs the study in this folder and starts it. Run it again to update; the answers are kept.
#
#   sudo bash install.sh              on Debian or Ubuntu, as a service, at {{ address.url }}
#   bash install.sh --trial FOLDER    on this machine only, in FOLDER, until Ctrl+C; needs caddy
#
#   --port N        the trial's port ({{ trial_port }})
#   --same-study    the study's folder was renamed since it was first deployed
set -euo pipefail
umask 022

source=$(cd "$(dirname "$0")" && pwd)
name={{ name | quoted }}
url={{ address.url | quoted }}
home=/srv/rightreason
user=rightreason
trial=
port={{ trial_port }}
same_study=

fail() {
    echo "Error: $*" >&2
    exit 1
}

read_arguments() {
    while [ $# -gt 0 ]; do
        case $1 in
        --trial) trial=yes && home=$(realpath -m "${2:?--trial needs a folder}") && shift ;;
        --port) port=${2:?--port needs a number} && shift ;;
        --same-study) same_study=yes ;;
        -h | --help) sed -n '2,8s/^# \?//p' "$0" && exit ;;
        *) fail "There is no option $1. See: bash install.sh --help" ;;
        esac
        shift
    done
}

# The study's files belong to the service's user, and only that user writes them.
as_user() {
    if [ -n "$trial" ]; then "$@"; else runuser -u "$user" -- "$@"; fi
}

refuse_another_study() {
    [ "$source" != "$home" ] || fail "This folder is $home itself. Put it somewhere else."
    if [ -e "$home/name" ] && [ "$(cat "$home/name")" != "$name" ] && [ -z "$same_study" ]; then
        fail "$home holds the study '$(cat "$home/name")', and this is '$name'. Two studies" \
            "must not share their answers. If it is the same study, add --same-study. Otherwise" \
            "bring its answers home, stop it, and move $home away."
    fi
}

refuse_busy_ports() {
    for each in "$@"; do
        if (exec 3<>"/dev/tcp/127.0.0.1/$each") 2>/dev/null; then
            fail "Another program, such as a web server, uses port $each. Stop it first."
        fi
    done
}

prepare_system() {
    [ "$(id -u)" = 0 ] || fail "Run this with sudo, or try it out with --trial FOLDER."
    if ! command -v apt-get >/dev/null || ! command -v systemctl >/dev/null; then
        fail "This needs Debian 12 or Ubuntu 24.04, or later. Elsewhere, use compose.yaml."
    fi
    systemctl is-active --quiet rightreason || refuse_busy_ports {{ "" if address.local else "80 " }}{{ address.port or 443 }}
    if ! command -v caddy >/dev/null || ! python3 -c 'import ensurepip' 2>/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq caddy python3-venv ||
            fail "Caddy could not be installed. This needs Debian 12 or Ubuntu 24.04, or later."
    fi
    # The package's own service would take port 80. Ours starts Caddy itself.
    systemctl disable --now --quiet caddy 2>/dev/null || true
    id "$user" >/dev/null 2>&1 || useradd --system --home-dir "$home/state" "$user"
    install -d -m 755 "$home"
    install -d -m 700 -o "$user" "$home/study" "$home/state"
}

prepare_trial() {
    command -v caddy >/dev/null || fail "A trial needs caddy on the PATH."
    mkdir -p "$home"
    [ -e "$home/trial.lock" ] || [ -e "$home/name" ] || [ -z "$(ls -A "$home")" ] ||
        fail "$home holds other files. Give --trial a new or empty folder."
    exec 9>"$home/trial.lock"
    flock --nonblock 9 || fail "A trial is running in $home. Stop it with Ctrl+C first."
    refuse_busy_ports "$port"
    install -d -m 700 "$home/study" "$home/state"
}

# Each set of requirements gets an environment of its own, so the running one is never half new.
install_program() {
    program=$home/programs/$(sha256sum <"$source/requirements.txt" | cut -c 1-12)
    [ ! -e "$program/ready" ] || return 0
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "This needs Python 3.11 or later, as in Debian 12 or Ubuntu 24.04."
    echo "Installing the survey's libraries."
    python3 -m venv --clear "$program"
    (cd "$source" && "$program/bin/pip" install --quiet --no-cache-dir --no-deps -r requirements.txt) ||
        fail "pip failed, and the study was left as it was. Check the server's disk and network."
    touch "$program/ready"
}

check_upload() {
    "$program/bin/python" -m rightreason.app.deploy.upload "$source/study" ||
        fail "The study was left as it was. Copy the deployed folder to the server again."
}

# Nothing is deleted: people under way finish the version that they began, with its clips.
copy_study() {
    tar --create --directory "$source/study" --verbatim-files-from --files-from "$source/study-files.txt" |
        as_user tar --extract --directory "$home/study" --no-same-owner
    printf '%s\n' "$name" >"$home/name"
    ln -sfn "$program" "$home/program"
    find "$home/programs" -mindepth 1 -maxdepth 1 ! -samefile "$program" -exec rm -rf {} +
}

# `deploy --ssh` sends what the study has collected so far. It never replaces a database.
take_answers() {
    [ -e "$source/answers.db" ] || return 0
    if /usr/local/bin/rightreason backup study >/dev/null 2>&1; then return; fi
    local copy=study/backups/moved-in.db said
    as_user mkdir -p study/backups
    as_user tee "$copy" <"$source/answers.db" >/dev/null
    said=$(/usr/local/bin/rightreason restore study "$copy" --force 2>&1) || fail "$said"
}

start_service() {
    install -m 755 "$source/rightreason.sh" /usr/local/bin/rightreason
    take_answers
    install -m 644 "$source/Caddyfile" "$home/Caddyfile"
    install -m 644 "$source/rightreason.service" /etc/systemd/system/rightreason.service
    systemctl daemon-reload
    systemctl enable --now --quiet rightreason
}

report() {
    local trust=({{ '--ca-file "$home/state/caddy/pki/authorities/local/root.crt"' if address.local else "" }})
    echo "Waiting for the study and its certificate."
    for _ in $(seq 40); do
        "$program/bin/rightreason" doctor "$url" "${trust[@]}" >/dev/null 2>&1 && break
        sleep 3
    done
    "$program/bin/rightreason" doctor "$url" "${trust[@]}" ||
        fail "The study is installed, but not well yet. The name must point at this server, with" \
            "ports 80 and 443 open. It keeps trying; see: journalctl -u rightreason"
    echo "The study is at $url"
    echo "The monitor is at ${url}monitor/ (any name; password $(as_user cat "$home/state/monitor-password"))"
}

run_trial() {
    echo "The trial is at https://{{ address.host if address.local else "localhost" }}:$port/ and the monitor under monitor/. Stop with Ctrl+C."
    echo "The monitor's password: $home/state/monitor-password"
    echo "The certificate's authority: $home/state/caddy/pki/authorities/local/root.crt"
    RIGHTREASON_PORT=$port exec "$program/bin/python" -m rightreason.app.deploy.service \
        study state "$source/Caddyfile.trial"
}

read_arguments "$@"
refuse_another_study
if [ -n "$trial" ]; then prepare_trial; else prepare_system; fi
cd "$home"
install_program
check_upload
if [ -n "$trial" ]; then
    copy_study
    run_trial
fi
[ ! -e /etc/systemd/system/rightreason.service ] || systemctl stop rightreason
copy_study
start_service
report
