#!/bin/sh
# Installs driftless from a .deb and from git. With each, an ordinary user scans a real package and opens its page.
# Run it as root on a machine without driftless, after sandbox/setup.sh. It removes what it installs.
# Usage: packaging/check-install.sh BINARY [OPTIONS FOR cargo install]    The git install is of the current commit.
set -eu
[ $# -ge 1 ] || { echo "usage: packaging/check-install.sh BINARY [OPTIONS FOR cargo install]" >&2; exit 2; }
[ "$(id -u)" = 0 ] || { echo "check-install: installing a .deb needs root" >&2; exit 2; }
! command -v driftless >/dev/null || { echo "check-install: driftless is installed already" >&2; exit 2; }
binary=$1
shift
repository=$(realpath "$(dirname "$0")/..")
target=${TARGET:-npm:@modelcontextprotocol/server-memory}
user=12345
index=$(npm config get registry)

scratch=$(mktemp -d)
chmod 755 "$scratch"
server=
finish() {
    [ -z "$server" ] || kill "$server"
    dpkg --purge driftless >/dev/null 2>&1 || true
    rm -rf "$scratch"
}
trap finish EXIT

# Replaces the shell that calls it. Of this environment, only the way to the package index is passed on.
become_user() {
    cd "$home"
    exec env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin npm_config_registry="$index" \
        setpriv --reuid "$user" --regid "$user" --clear-groups "$@"
}

try() {
    home=$(mktemp -d "$scratch/home.XXXXXX")
    chown "$user:$user" "$home"
    (become_user "$1" scan "$target" --format json) >"$scratch/score.json" || [ $? = 1 ]
    score=$(node -p "JSON.parse(fs.readFileSync('$scratch/score.json')).score")
    [ "$score" -ge 0 ]

    : >"$scratch/said"
    (become_user "$1" serve --workers 0 --listen 127.0.0.1:0) >"$scratch/said" &
    server=$!
    until address=$(grep -om 1 'http://[0-9.:]*' "$scratch/said"); do
        kill -0 "$server"
        sleep 0.2
    done
    curl -fsSL --noproxy '*' --get --data-urlencode "target=$target" "$address/server" >"$scratch/page"
    grep -qF "${target#*:}" "$scratch/page"
    styles=$(grep -om 1 '/[^"]*\.css[^"]*' "$scratch/page")
    curl -fsS --noproxy '*' --output /dev/null --write-out '%{content_type}' "$address$styles" | grep -q text/css
    kill "$server"
    wait "$server"
    server=
    echo "check-install: $1 scored $target at $score, and served its page with $styles"
}

dpkg --install "$("$repository/packaging/deb.sh" "$binary" "$scratch")"
try /usr/bin/driftless

cargo install --locked --git "file://$repository" --rev "$(git -C "$repository" rev-parse HEAD)" \
    --root "$scratch/cargo" "$@" driftless
try "$scratch/cargo/bin/driftless"
