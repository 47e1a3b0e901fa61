# The scripts that make a release source this file. Each takes its output directory as its first argument.
umask 022
mkdir -p "$1"
out=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
version=$(scripts/version)
# An image's tag may have no plus sign.
tag=$(echo "$version" | tr + -)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 TZ=UTC LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# build_probe ARCH ROOT builds probe as ROOT/usr/bin/probe.
build_probe() {
	GOOS=linux GOARCH=$1 go build -trimpath -buildvcs=false -ldflags="-s -w -X main.release=$version" \
		-o "$2/usr/bin/probe" ./cmd/probe
}

# archive takes tar's arguments, and writes the same bytes on any machine.
archive() {
	tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner --mode=go=u-w --format=gnu -c "$@"
}

checksums() { (cd "$out" && ls | grep -F -e "$version" -e probe.yaml | xargs sha256sum >SHA256SUMS); }
