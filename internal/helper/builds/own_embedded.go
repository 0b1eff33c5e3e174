//go:build embedhelper

package builds

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The Makefile writes these, and sets the tag. So a plain go build never embeds a helper that is older than its code.
//
//go:embed embedded/*.gz
var embedded embed.FS

// unpackers has one for each architecture, which does its work when a first host needs it.
var unpackers = sync.OnceValue(func() map[string]func() (Build, error) {
	all := map[string]func() (Build, error){}
	files, _ := embedded.ReadDir("embedded") // it is embedded
	for _, file := range files {
		all[strings.TrimSuffix(file.Name(), ".gz")] = sync.OnceValues(func() (Build, error) { return unpack("embedded/" + file.Name()) })
	}
	return all
})

// Own is the Source of this orchd.
func Own(arch string) (Build, error) {
	if unpacker := unpackers()[arch]; unpacker != nil {
		return unpacker()
	}
	has := strings.Join(slices.Sorted(maps.Keys(unpackers())), ", ")
	return Build{}, fmt.Errorf("this orchd has no helper for %s, only for %s; build one in with make build HELPER_ARCHS='%[1]s ...'", arch, has)
}

func unpack(name string) (Build, error) {
	file, err := embedded.Open(name)
	if err != nil {
		return Build{}, err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return Build{}, err
	}
	program, err := io.ReadAll(unpacked)
	return FromBytes(program), err
}
