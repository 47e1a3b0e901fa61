#!/bin/sh
# Starts the example, traces six of its cycles and ends it. Only probe runs as root.
set -eu
[ "$(id -u)" -eq 0 ] && sudo= || sudo=sudo
$sudo true # so that a password is asked for before anything runs

bin/yunikorn --load mixed --nodes 40000 --duration 60s </dev/null >/dev/null &
scheduler=$!
trap 'kill $scheduler 2>/dev/null' EXIT
trap 'exit 130' INT TERM
sleep 1

echo "\$ sudo probe trace --pid $scheduler --count 6" >&2
$sudo bin/probe trace --pid $scheduler --count 6
