// Package builds has the programs that the leader sends to hosts as their helper.
package builds

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
)

// Build is the helper for one architecture.
type Build struct {
	// Hash is its SHA-256, under which a host stores it.
	Hash    string
	Size    int64
	content io.ReaderAt
}

// Source returns the build for an architecture in Go's words, such as amd64.
type Source func(arch string) (Build, error)

// Open returns a reader of the program.
func (b Build) Open() *io.SectionReader { return io.NewSectionReader(b.content, 0, b.Size) }

// FromBytes makes a build of a program.
func FromBytes(program []byte) Build {
	b, _ := newBuild(bytes.NewReader(program), int64(len(program))) // memory can be read
	return b
}

func newBuild(content io.ReaderAt, size int64) (Build, error) {
	b := Build{Size: size, content: content}
	hash := sha256.New()
	_, err := io.Copy(hash, b.Open())
	b.Hash = fmt.Sprintf("%x", hash.Sum(nil))
	return b, err
}

var architectures = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "armv6l": "arm", "armv7l": "arm", "armv8l": "arm",
	"ppc64le": "ppc64le", "riscv64": "riscv64", "s390x": "s390x", "i586": "386", "i686": "386", "loongarch64": "loong64",
}

// ArchOf turns what uname -m prints into Go's word. It leaves one that it does not know as it is.
func ArchOf(machine string) string {
	if arch, known := architectures[machine]; known {
		return arch
	}
	return machine
}
