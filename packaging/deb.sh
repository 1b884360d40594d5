#!/bin/sh
# Packs a binary built on this machine as a Debian package, and prints the package's path. Needs dpkg-dev.
# Usage: packaging/deb.sh BINARY FOLDER
set -eu
umask 022
[ $# = 2 ] || { echo "usage: packaging/deb.sh BINARY FOLDER" >&2; exit 2; }
binary=$(realpath -e "$1")
mkdir -p "$2"
folder=$(realpath "$2")
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/debian/driftless
share=$root/usr/share

install -D --strip "$binary" "$root/usr/bin/driftless"
install deploy/driftless-backup "$root/usr/bin/"
install -D -t "$share/driftless/sandbox" sandbox/setup.sh
install -m 644 -t "$share/driftless/sandbox" sandbox/apparmor.profile
install -D -m 644 -t "$root/lib/systemd/system" deploy/systemd/*.service
install -D -m 644 deploy/systemd/driftless.sysusers "$root/usr/lib/sysusers.d/driftless.conf"
install -D -m 644 -t "$share/doc/driftless" docs/*.md
cat LICENSE-MIT LICENSE-APACHE >"$share/doc/driftless/copyright"
for pair in bash=bash-completion/completions/driftless zsh=zsh/vendor-completions/_driftless \
    fish=fish/vendor_completions.d/driftless.fish; do
    mkdir -p "$(dirname "$share/${pair#*=}")"
    "$binary" completions "${pair%=*}" >"$share/${pair#*=}"
done
"$binary" man "$share/man/man1"
gzip -9n "$share"/man/man1/*

touch "$scratch/debian/control"
mkdir "$root/DEBIAN"
libraries=$(cd "$scratch" && dpkg-shlibdeps -O "$root/usr/bin/driftless")
version=$("$binary" --version | cut -d ' ' -f 2 | tr - '~')
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<CONTROL
Package: driftless
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-$(git log -1 --format='%an <%ae>')}
Section: devel
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, bubblewrap, ca-certificates, nodejs (>= 18), npm, python3
Recommends: g++, make, python3-dev, python3-venv
Suggests: postgresql-client, sqlite3
Description: stability scores for MCP servers
 Tells which MCP servers keep their tool contracts, and proves it when one
 does not. PyPI packages also need uv, which
 /usr/share/driftless/sandbox/setup.sh installs.
CONTROL
package=$folder/driftless_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >&2
echo "$package"
