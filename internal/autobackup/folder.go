package autobackup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/diskspace"
)

const timeLayout = "20060102T150405Z"

// fileName is orchd-CLUSTER-SERVER-NUMBER-TIME.backup.
var fileName = regexp.MustCompile(`^(orchd-[0-9a-f]+-.+-)(\d{6,18})-(\d{8}T\d{6}Z)\.backup$`)

// file is one of a server's scheduled backups.
type file struct {
	name string
	// number rises with each backup. It gives their order, which a clock that has jumped would not.
	number  int64
	created time.Time
	size    int64
	// keys are known only of the newest.
	keys Keys
}

// folder is where one server keeps its backups. Other servers, clusters and people may have files there too.
type folder struct {
	dir string
	// prefix begins the names of this server's files.
	prefix   string
	statDisk func(dir string) (diskspace.Space, error)
}

func newFolder(dir, clusterID, server string) folder {
	return folder{dir: dir, prefix: "orchd-" + clusterID + "-" + server + "-", statDisk: diskspace.Of}
}

// HasBackups reports whether the folder has a scheduled backup of any server.
func HasBackups(dir string) bool {
	entries, _ := os.ReadDir(dir) // one that cannot be read shows none
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return fileName.MatchString(entry.Name()) })
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

// partial is the backup that is being written. It is hidden, so that a job which copies the folder passes it over.
func (f folder) partial() string { return f.path("." + f.prefix + "partial") }

// list returns this server's backups, oldest first.
func (f folder) list() ([]file, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		if own, isOwn := f.parse(entry); isOwn {
			files = append(files, own)
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.number, b.number) })
	return files, nil
}

func (f folder) parse(entry fs.DirEntry) (own file, isOwn bool) {
	parts := fileName.FindStringSubmatch(entry.Name())
	if parts == nil || parts[1] != f.prefix || !entry.Type().IsRegular() {
		return file{}, false
	}
	number, numberErr := strconv.ParseInt(parts[2], 10, 64)
	created, timeErr := time.Parse(timeLayout, parts[3])
	info, statErr := entry.Info()
	if cmp.Or(numberErr, timeErr, statErr) != nil {
		return file{}, false
	}
	return file{name: entry.Name(), number: number, created: created, size: info.Size()}, true
}

// verify reads a backup against its checksum.
func (f folder) verify(ctx context.Context, saved file) (Keys, error) {
	content, err := os.Open(f.path(saved.name))
	if err != nil {
		return Keys{}, err
	}
	defer content.Close()
	whole, err := backup.Open(stoppableReader{ctx, content}, saved.size)
	if err != nil {
		return Keys{}, err
	}
	return Keys{Sealing: whole.KeyID, SSH: whole.SSHKey}, nil
}

// discardPartial deletes what a write that was cut short has left.
func (f folder) discardPartial() error {
	if _, err := os.Lstat(f.partial()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(f.partial())
}

// write stores a backup as the successor of the older ones. It gets its name only once it is on the disk and has been read back.
func (f folder) write(ctx context.Context, content Backup, older []file, created time.Time) (file, error) {
	if err := f.make(); err != nil {
		return file{}, err
	}
	if err := f.checkRoom(content.Size()); err != nil {
		return file{}, err
	}
	out, err := os.OpenFile(f.partial(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return file{}, err
	}
	defer os.Remove(f.partial())
	defer out.Close()
	size, err := f.fill(ctx, out, content)
	if err != nil {
		return file{}, err
	}
	if err := content.Check(stoppableReader{ctx, out}, size); err != nil {
		return file{}, fmt.Errorf("what was written to %s does not read back: %w", f.dir, err)
	}

	saved := file{number: 1, created: created.UTC().Truncate(time.Second), size: size}
	if len(older) > 0 {
		saved.number = older[len(older)-1].number + 1
	}
	saved.name = fmt.Sprintf("%s%06d-%s.backup", f.prefix, saved.number, saved.created.Format(timeLayout))
	if err := os.Rename(f.partial(), f.path(saved.name)); err != nil {
		return file{}, err
	}
	return saved, syncFolder(f.dir)
}

// make does not make the folder's parents: if one is missing, so may be the disk that belongs there.
func (f folder) make() error {
	if _, err := os.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Another server that shares the folder may be making it too.
	if err := os.Mkdir(f.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(filepath.Clean(f.dir)))
}

// fill writes and syncs the content, and returns its size.
func (f folder) fill(ctx context.Context, out *os.File, content Backup) (int64, error) {
	buffered := bufio.NewWriterSize(&carefulWriter{ctx: ctx, folder: f, file: out}, writeSize)
	if err := content.Stream(buffered); err != nil {
		return 0, err
	}
	if err := buffered.Flush(); err != nil {
		return 0, err
	}
	if err := out.Sync(); err != nil {
		return 0, err
	}
	return out.Seek(0, io.SeekCurrent)
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// stoppableReader keeps the check of a large file from holding up the server's stop.
type stoppableReader struct {
	ctx  context.Context
	file io.ReaderAt
}

func (r stoppableReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.file.ReadAt(buffer, offset)
}
