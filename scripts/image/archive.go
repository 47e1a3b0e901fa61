package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"io/fs"
	"os"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// archiveOf returns a directory's files as a tar, with none of their owners or times.
func archiveOf(root string) ([]byte, error) {
	var archive bytes.Buffer
	w, files := tar.NewWriter(&archive), os.DirFS(root)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		if err != nil {
			return err
		}
		return add(w, path, 0o755, content)
	})
	if err == nil && *certificates {
		err = add(w, "etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates())
	}
	if err != nil {
		return nil, err
	}
	err = w.Close()
	return archive.Bytes(), err
}

func add(w *tar.Writer, path string, mode int64, content []byte) error {
	if err := w.WriteHeader(&tar.Header{Name: path, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := w.Write(content)
	return err
}

// rootCertificates leaves out the roots that have constraints, since a PEM file cannot express those.
func rootCertificates() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
