#!/bin/sh
# Starts the control plane whose programs are in the directory $1, and traces a pod
# that fits nowhere and one that waits for an extender. Only probe runs as root.
set -eu
[ "$(id -u)" -eq 0 ] && sudo= || sudo=sudo
$sudo true # so that a password is asked for before anything runs

pipes=$(mktemp -d)
mkfifo "$pipes/in" "$pipes/out"
bin/kube --bin "$1" --duration 2m <"$pipes/in" >"$pipes/out" &
cluster=$!
trap 'kill $cluster 2>/dev/null; wait; rm -r "$pipes"' EXIT
trap 'exit 130' INT TERM
exec 3>"$pipes/in" 4<"$pipes/out"
echo "starting etcd, kube-apiserver and kube-scheduler" >&2
read -r answer <&4
scheduler=$(echo "$answer" | sed 's/.*"pid":\([0-9]*\).*/\1/')

(sleep 2; echo misfit; sleep 3; echo extended) >&3 &
echo "\$ sudo probe trace --pid $scheduler --all --count 2" >&2
$sudo bin/probe trace --pid "$scheduler" --all --count 2 --duration 60s
