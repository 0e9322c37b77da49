#!/bin/sh
# Puts the programs that the end-to-end tests need, and any that are named, into .tools/bin.
# One that is on PATH already is left alone. Tests that lack a program are skipped, except in CI.
set -eu
tools=$PWD/.tools
PATH=$PATH:$tools/bin

packages=""
for program in etcd kube-apiserver kube-scheduler kube-controller-manager kubectl helm prometheus "$@"; do
    command -v "$program" >/dev/null && continue
    case $program in
    kube-* | kubelet) packages="$packages kubernetes-server=1.34" ;;
    kubectl) packages="$packages kubernetes-client=1.34" ;;
    kyverno) packages="$packages kyverno-cli" ;;
    helm) packages="$packages kubernetes-helm=4" ;;
    *) packages="$packages $program" ;;
    esac
done
installer=$(command -v micromamba || command -v conda || true)
if [ -n "$packages" ] && [ -n "$installer" ]; then
    [ -d "$tools/conda-meta" ] && verb=install || verb=create
    # shellcheck disable=SC2086 # one word a package
    "$installer" $verb --yes --quiet --prefix "$tools" --override-channels --channel conda-forge $packages ||
        echo "could not install$packages" >&2
fi

# conda-forge's Prometheus may come without promtool. Unpacking Debian's installs no service.
if ! command -v promtool >/dev/null && [ -d "$tools/bin" ] && command -v apt-get >/dev/null; then
    unpacked=$(mktemp -d)
    for package in promtool prometheus; do
        (cd "$unpacked" && apt-get download $package && dpkg-deb --extract ./*.deb .) >/dev/null 2>&1 &&
            cp "$unpacked/usr/bin/promtool" "$tools/bin/" && break
    done
    rm -rf "$unpacked"
fi
