#!/usr/bin/env bash
# Installs the programs that the tests drive, where they are missing: from the system's packages,
# or else Redis and PostgreSQL from conda-forge into .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null || [ -x ".tools/bin/$1" ]; }
has_postgres() { has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; }
has_egl() { compgen -G '/usr/lib/*/libEGL_mesa.so.0' >/dev/null; }
has_libusb() { compgen -G '/usr/lib/*/libusb-1.0.so.0' >/dev/null; }
has_libarchive() { compgen -G '/usr/lib/*/libarchive.so.13' >/dev/null; }
# Where the system offers it, Chromium's headless shell runs the page's tests in half the time.
SHELL_PACKAGE=chromium-headless-shell
offers_shell() { apt-cache show $SHELL_PACKAGE >/dev/null 2>&1; }
has_browser() { has $SHELL_PACKAGE || { has chromium && ! offers_shell; }; }

servers=()
has redis-server || servers+=(redis-server)
has_postgres || servers+=(postgresql)
# For the tests of PgBouncer, the page, the manual, pyrender and archives.
others=()
has_browser || others+=(chromium)
has curl || others+=(curl)
has pgbouncer || [ -x /usr/sbin/pgbouncer ] || others+=(pgbouncer)
has_libarchive || others+=(libarchive-tools)
[ "${1:-}" != --benchmarks ] || has_libusb || others+=(libusb-1.0-0) # for Open3D
has_egl || others+=(libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libglu1-mesa)
[ $((${#servers[@]} + ${#others[@]})) -gt 0 ] || exit 0

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

if has apt-get && as_root true 2>/dev/null; then
    as_root apt-get update -qq
    for package in ${servers[@]+"${servers[@]}"} ${others[@]+"${others[@]}"}; do
        if [ "$package" = chromium ] && offers_shell; then package=$SHELL_PACKAGE; fi
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "$package" >/dev/null ||
            echo "Could not install $package." >&2
    done
fi
has redis-server && has_postgres && exit 0

for conda in micromamba mamba conda; do
    if has $conda; then
        exec $conda create -y -q -p "$PWD/.tools" --override-channels -c conda-forge \
            redis-server postgresql
    fi
done
echo "The tests need redis-server and PostgreSQL: install them, or micromamba, and try again." >&2
exit 1
