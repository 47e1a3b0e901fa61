// Command image packs directories into an OCI image, with no container engine.
//
//	image -name NAME -layout DIR [-certificates] [-command WORD] -entrypoint PATH ARCH=ROOT...
//
// Each ROOT is the whole file system for one architecture. The same files always give the same digest.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"strings"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var (
	name         = flag.String("name", "", "the image's name, with its tag")
	layoutDir    = flag.String("layout", "", "the directory to write, in the OCI layout")
	entrypoint   = flag.String("entrypoint", "", "the program that it runs")
	command      = flag.String("command", "", "that program's default arguments")
	certificates = flag.Bool("certificates", false, "add Mozilla's root certificates")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := write(flag.Args()); err != nil {
		log.Fatal("make the image: ", err)
	}
}

func write(roots []string) error {
	var index oci.ImageIndex = empty.Index
	for _, arg := range roots {
		arch, root, _ := strings.Cut(arg, "=")
		platform := &oci.Platform{OS: "linux", Architecture: arch}
		image, err := imageOf(root, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", arg, err)
		}
		entry := mutate.IndexAddendum{Add: image, Descriptor: oci.Descriptor{Platform: platform}}
		index = mutate.AppendManifests(index, entry)
	}
	dir, err := layout.Write(*layoutDir, empty.Index)
	if err != nil {
		return err
	}
	// The second key is the one by which containerd names an image that it imports.
	names := map[string]string{"org.opencontainers.image.ref.name": *name, "io.containerd.image.name": *name}
	return dir.AppendIndex(index, layout.WithAnnotations(names))
}

func imageOf(root string, platform *oci.Platform) (oci.Image, error) {
	files, err := archiveOf(root)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	// It stays uid 0, since a runtime gives added capabilities to no other user.
	base, err = mutate.ConfigFile(base, &oci.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{
			Entrypoint: []string{*entrypoint}, Cmd: strings.Fields(*command), Env: []string{"PATH=/usr/bin"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
