#!/bin/sh
# Starts the control plane whose programs are in the directory $1, with the Volcano
# scheduler $2, and asks why a gang waits. Only probe runs as root.
set -eu
[ "$(id -u)" -eq 0 ] && sudo= || sudo=sudo
$sudo true # so that a password is asked for before anything runs

pipes=$(mktemp -d)
mkfifo "$pipes/in" "$pipes/out"
bin/kube --bin "$1" --kind volcano --scheduler "$2" --nodes 10 --duration 2m <"$pipes/in" >"$pipes/out" &
cluster=$!
trap 'kill $cluster 2>/dev/null; wait; rm -r "$pipes"' EXIT
trap 'exit 130' INT TERM
exec 3>"$pipes/in" 4<"$pipes/out"
echo "starting etcd, kube-apiserver and Volcano" >&2
read -r answer <&4
scheduler=$(echo "$answer" | sed 's/.*"pid":\([0-9]*\).*/\1/')

echo "adding the job train: a gang of 8 tasks, of which the cluster has room for 7" >&2
echo "job train tasks=8 cpu=30 gang" >&3
sleep 4
echo "\$ sudo probe why train --pid $scheduler" >&2
$sudo bin/probe why train --pid "$scheduler"
