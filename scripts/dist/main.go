// Command dist builds the release archives and their checksums, for `make dist`.
// It is a Go program so that a release needs no tar, zip or sha256sum.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// documents go into each archive beside the binary.
var documents = []string{"README.md", "CHANGELOG.md", "api/openapi.yaml"}

func main() {
	out := flag.String("out", "dist", "the folder for the archives")
	version := flag.String("version", "dev", "the version in the archives' names")
	platforms := flag.String("platforms", "", "os/arch pairs, separated by spaces")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*out, *version, strings.Fields(*platforms), flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

func release(out, version string, platforms, buildFlags []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		goos, goarch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("%q is no platform; write os/arch, such as linux/amd64", platform)
		}
		name, archive, err := build(version, goos, goarch, buildFlags)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums.Bytes(), 0o644)
}

// build returns one platform's archive, which unpacks into a folder of its own name.
func build(version, goos, goarch string, buildFlags []string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "toolchat-dist")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name = strings.Join([]string{"toolchat", version, goos, goarch}, "_")
	folder := filepath.Join(stage, name)
	binary, extension, pack := "toolchat", ".tar.gz", packTar
	if goos == "windows" {
		binary, extension, pack = "toolchat.exe", ".zip", packZip
	}

	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", filepath.Join(folder, binary)}, buildFlags, []string{"./cmd/server"})...)
	cmd.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, err
	}
	if err := copyDocuments(folder); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(stage))
	return name + extension, packed.Bytes(), err
}

func copyDocuments(folder string) error {
	for _, document := range documents {
		content, err := os.ReadFile(document)
		if err != nil {
			return err
		}
		target := filepath.Join(folder, document)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, content, 0o644)); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs"))
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
