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

# notices OS ARCH DIR prints the licences of Go, and of the modules that the program in DIR is built from.
notices() {
	{
		echo "Go $(go env GOVERSION) $(go env GOROOT)"
		GOOS=$1 GOARCH=$2 go -C "$3" list -deps \
			-f '{{with .Module}}{{if not (or .Main .Replace)}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' | sort -u
	} | while read -r module release dir; do
		printf '==== %s %s ====\n\n' "$module" "$release"
		find "$dir/" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|notice\|copying\)[^/]*' -print0 |
			sort -z | xargs -0r cat
		echo
	done
}

# build_probe ARCH ROOT builds probe as ROOT/usr/bin/probe, and puts its notices under ROOT/usr/share.
build_probe() {
	GOOS=linux GOARCH=$1 go build -trimpath -buildvcs=false -ldflags="-s -w -X main.release=$version" \
		-o "$2/usr/bin/probe" ./cmd/probe
	notices linux "$1" cmd/probe | install -D -m 644 /dev/stdin "$2/usr/share/doc/schedprobe/THIRD-PARTY-NOTICES"
}

# archive takes tar's arguments, and writes the same bytes on any machine.
archive() {
	tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner --mode=go=u-w --format=gnu -c "$@"
}

checksums() { (cd "$out" && ls | grep -F -e "$version" -e probe.yaml | xargs sha256sum >SHA256SUMS); }
