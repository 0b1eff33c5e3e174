package simhost

import (
	"bytes"
	"io"
	"syscall"
	"time"
)

const nullDevice = "/dev/null"

// openReader reads the file as it is now.
func (f *Files) openReader(file string) (io.Reader, error) {
	if file == nullDevice {
		return new(bytes.Reader), nil
	}
	data, err := f.ReadFile(file)
	return bytes.NewReader(data), err
}

// openWriter makes the file if it is missing. One that is there keeps its mode.
func (f *Files) openWriter(file string, truncates bool) (io.Writer, error) {
	if file == nullDevice {
		return io.Discard, nil
	}
	file = f.realPath(file)
	var err error
	switch {
	case !f.Exists(file):
		err = f.WriteFile(file, nil, 0o644)
	case f.isFolder(file):
		err = pathError(file, syscall.EISDIR)
	case truncates:
		err = f.update(file, func(n *node) { n.data, n.modified = nil, time.Now() })
	}
	return appender{f, file}, err
}

// appender knows its file by name, so it fails once that has been moved.
type appender struct {
	files *Files
	file  string
}

func (a appender) Write(data []byte) (int, error) { return len(data), a.files.Append(a.file, data) }
