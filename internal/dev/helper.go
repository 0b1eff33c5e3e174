package dev

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/supervisor"
)

func (f *Fleet) shareHelper() error {
	build, err := f.helpers(runtime.GOARCH)
	if err != nil {
		return err
	}
	homes := make([]string, len(f.hosts))
	for i := range homes {
		homes[i] = f.home(i)
	}
	return ShareHelper(build, homes)
}

// ShareHelper gives hosts on this machine links to one copy of the helper. A copy for each would take megabytes of disk and of memory.
func ShareHelper(build builds.Build, homes []string) error {
	var first string
	for _, home := range homes {
		file := supervisor.HelperPath(filepath.Join(home, inventory.UserDir), build)
		if err := errors.Join(os.RemoveAll(file), os.MkdirAll(filepath.Dir(file), 0o755)); err != nil { //nolint:gosec // a daemon may run as another user
			return err
		}
		if first != "" {
			_ = os.Link(first, file) // without it, the leader sends a copy
			continue
		}
		first = file
		if err := writeProgram(file, build.Open()); err != nil {
			return err
		}
	}
	return nil
}

func writeProgram(file string, content io.Reader) error {
	opened, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700) //nolint:gosec // it has to be executable
	if err != nil {
		return err
	}
	_, err = io.Copy(opened, content)
	return errors.Join(err, opened.Close())
}
