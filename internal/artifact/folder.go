// Package artifact keeps files by their SHA-256, outside Raft, and copies them between servers.
package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/diskspace"
	"github.com/orchd/orchd/internal/spec"
)

const (
	// MaxSize bounds one artifact.
	MaxSize = 16 << 30
	// keepUnused lets an upload wait for its spec, and a deleted spec be applied again.
	keepUnused = time.Hour
	partial    = "partial-"
)

// ErrMismatch means that content is not what its hash says.
var ErrMismatch = errors.New("the content does not match its hash")

// ErrTooLarge means that the content is over MaxSize.
var ErrTooLarge = fmt.Errorf("it is over the limit of %d GiB", MaxSize>>30)

// Folder is one server's artifacts.
type Folder struct {
	dir      string
	statDisk func(dir string) (diskspace.Space, error)
	// writing keeps two uploads from both counting on the same free space.
	writing sync.Mutex

	mu sync.Mutex
	// unusedSince is not stored, so a server that has just started, and may be behind, deletes nothing.
	unusedSince map[string]time.Time
}

// OpenFolder makes the folder if need be, and deletes uploads that were cut short.
func OpenFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if cutShort, _ := filepath.Match(partial+"*", entry.Name()); cutShort {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return &Folder{dir: dir, statDisk: diskspace.Of, unusedSince: map[string]time.Time{}}, err
}

// Put streams content to disk, and keeps it only if it has the hash. It returns ErrNoRoom rather than fill the disk.
func (f *Folder) Put(hash string, content io.Reader) error {
	if err := spec.ValidateHash(hash); err != nil {
		return err
	}
	file, err := os.CreateTemp(f.dir, partial)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	sum := sha256.New()
	switch size, err := io.Copy(io.MultiWriter(reservingWriter{f, file}, sum), io.LimitReader(content, MaxSize+1)); {
	case err != nil:
		return err
	case size > MaxSize:
		return ErrTooLarge
	case hex.EncodeToString(sum.Sum(nil)) != hash:
		return fmt.Errorf("%w: it has %x, not %s", ErrMismatch, sum.Sum(nil), hash)
	}
	if err := file.Sync(); err != nil {
		return err
	}
	f.mu.Lock()
	delete(f.unusedSince, hash)
	err = os.Rename(file.Name(), filepath.Join(f.dir, hash)) //nolint:gosec // the hash is hex
	f.mu.Unlock()
	if err != nil {
		return err
	}
	dir, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Open returns an artifact, and keeps it from Collect for another hour. A copy that turns out
// to be damaged ends in ErrMismatch and is deleted, so that a good one is fetched.
func (f *Folder) Open(hash string) (io.ReadCloser, error) {
	if err := spec.ValidateHash(hash); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.unusedSince, hash)
	file, err := os.Open(filepath.Join(f.dir, hash)) //nolint:gosec // the hash is hex
	if err != nil {
		return nil, err
	}
	return &verified{folder: f, file: file, sum: sha256.New(), want: hash}, nil
}

// Size returns the length of this server's copy, in bytes.
func (f *Folder) Size(hash string) (int64, error) {
	info, err := os.Stat(filepath.Join(f.dir, hash)) //nolint:gosec // a peer gets here only once Open has checked the hash
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Has reports whether this server has the artifact. Like Open, it keeps it from Collect for another hour.
func (f *Folder) Has(hash string) bool {
	content, err := f.Open(hash)
	return err == nil && content.Close() == nil
}

// Collect deletes the artifacts that no call in the last hour has found in use.
func (f *Folder) Collect(now time.Time, used map[string]bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		hash := entry.Name()
		switch since, known := f.unusedSince[hash]; {
		case used[hash] || spec.ValidateHash(hash) != nil:
			delete(f.unusedSince, hash)
		case !known:
			f.unusedSince[hash] = now
		case now.Sub(since) >= keepUnused:
			delete(f.unusedSince, hash)
			err = errors.Join(err, os.Remove(filepath.Join(f.dir, hash)))
		}
	}
	return err
}

// discard deletes an open artifact, unless a good copy has taken its place since.
func (f *Folder) discard(file *os.File) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	opened, err := file.Stat()
	if current, gone := os.Stat(file.Name()); err == nil && gone == nil && os.SameFile(opened, current) {
		return os.Remove(file.Name())
	}
	return err
}

type verified struct {
	folder *Folder
	file   *os.File
	sum    hash.Hash
	want   string
}

func (v *verified) Read(buffer []byte) (int, error) {
	n, err := v.file.Read(buffer)
	v.sum.Write(buffer[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(v.sum.Sum(nil)) != v.want {
		return n, errors.Join(fmt.Errorf("a server's copy is damaged: %w", ErrMismatch), v.folder.discard(v.file))
	}
	return n, err
}

func (v *verified) Close() error { return v.file.Close() }
