// Package autobackup has one server keep recent backups in a folder, on a schedule. The folder is its only record,
// so it writes nothing to Raft.
package autobackup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/backoff"
)

const (
	// scanEvery is how soon it is noticed that the newest backup has been deleted, or that the SSH key is new.
	scanEvery = time.Minute
	// longestRetry spaces out attempts that may each write many gigabytes. Asking for a leader again costs little.
	longestRetry       = 5 * time.Minute
	longestBehindRetry = 10 * time.Second
	// behindGrace is how long a server may wait for a leader, as at its start, before that counts as a failure.
	behindGrace = time.Minute
)

// ErrBehind means that a server cannot show that its state is the cluster's latest.
var ErrBehind = errors.New("no leader confirms that this server's state is current")

// Settings are an operator's choices.
type Settings struct {
	// Interval is the time between two backups, or 0 for none.
	Interval time.Duration
	// Keep is how many are kept, and at least 1.
	Keep int
	Dir  string
}

// Backup is one that is ready to be written.
type Backup interface {
	// Size is about how many bytes Stream writes.
	Size() int64
	Stream(w io.Writer) error
	// Check returns nil if the file could be restored.
	Check(file io.ReaderAt, size int64) error
}

// Config is what a Keeper works with.
type Config struct {
	Settings
	ClusterID, Server string
	// Take returns a backup with every write that was committed before the call. If it cannot be sure of that, it returns ErrBehind.
	Take func(context.Context) (Backup, error)
	// Keys, if it is set, returns those in use, and a channel that closes when the sealing key may have changed.
	// A backup is due if the newest has others.
	Keys func() (_ Keys, changed <-chan struct{})
	Log  *slog.Logger
}

// Keys names the sealing key, without which a backup does not open, and the SSH key, without which the hosts refuse a restored cluster.
type Keys struct{ Sealing, SSH string }

// replace reports whether any of those that are known differs from an older one.
func (k Keys) replace(older Keys) bool {
	return k.Sealing != "" && k.Sealing != older.Sealing || k.SSH != "" && k.SSH != older.SSH
}

// Keeper makes and deletes one server's backups.
type Keeper struct {
	cfg    Config
	folder folder
	// wallClock dates files. The schedule goes by the monotonic clock, and reads this one only for a file that it finds.
	wallClock func() time.Time
	retry     backoff.Backoff
	// logged is the failure that the log has, so that a retry does not repeat it.
	logged string
	// unusable names the backups that did not pass newestWhole, so that a retry does not read them again.
	unusable []string

	// mu guards the rest, which only Run changes.
	mu sync.Mutex
	// newest has no name while there is no whole backup.
	newest file
	// agedFrom is when newest was made, on the monotonic clock, or when the Keeper was.
	agedFrom time.Time
	// due is when the next backup is.
	due          time.Time
	kept         int
	cramped      bool
	failure      error
	failingSince time.Time
}

// New returns a Keeper that has yet to look at its folder.
func New(cfg Config) *Keeper {
	return &Keeper{cfg: cfg, folder: newFolder(cfg.Dir, cfg.ClusterID, cfg.Server), wallClock: time.Now, agedFrom: time.Now()}
}

// Report does no I/O, so it answers even if the folder's disk does not.
func (k *Keeper) Report() Report {
	if k.cfg.Interval == 0 {
		return Report{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	report := Report{Interval: k.cfg.Interval, Age: time.Since(k.agedFrom), Kept: k.kept, Cramped: k.cramped}
	if k.newest.name != "" {
		report.File = k.folder.path(k.newest.name)
		report.Created = k.newest.created
	}
	mayPass := errors.Is(k.failure, ErrBehind) && time.Since(k.failingSince) < behindGrace && !report.TooOld()
	if k.failure != nil && !mayPass {
		report.Failure = k.failure.Error()
		report.FailingSince = k.failingSince.UTC()
	}
	return report
}

// Run keeps the backups until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	if k.cfg.Interval == 0 {
		return
	}
	for {
		_, keyChanged := k.keys()
		err := k.sync(ctx)
		if ctx.Err() != nil {
			return
		}
		k.record(err)
		wait := min(time.Until(k.due), scanEvery)
		if err != nil {
			wait = time.Until(k.retry.At)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		case <-keyChanged:
		}
	}
}

func (k *Keeper) keys() (_ Keys, changed <-chan struct{}) {
	if k.cfg.Keys == nil {
		return Keys{}, nil
	}
	return k.cfg.Keys()
}

// sync makes a backup if one is due.
func (k *Keeper) sync(ctx context.Context) error {
	if err := k.folder.discardPartial(); err != nil {
		return err
	}
	files, err := k.folder.list()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(files, func(f file) bool { return f.name == k.newest.name && f.size == k.newest.size }) {
		k.resumeFrom(k.newestWhole(ctx, files))
	}
	k.update(func() { k.kept = len(files) })
	keys, _ := k.keys()
	if time.Now().Before(k.due) && !keys.replace(k.newest.keys) {
		// A backup that is in place still counts as failed until the older ones have been deleted.
		if errors.Is(k.failure, errNotPruned) && k.newest.name == files[len(files)-1].name {
			return k.prune(files)
		}
		return nil
	}

	began, created := time.Now(), k.wallClock()
	content, err := k.cfg.Take(ctx)
	if err != nil {
		return err
	}
	saved, err := k.folder.write(ctx, content, files, created)
	if err != nil {
		return err
	}
	saved.keys = keys
	k.cfg.Log.Info("backed up", "file", k.folder.path(saved.name), "bytes", saved.size)
	k.update(func() {
		k.newest = saved
		k.agedFrom = began
		// A backup that takes longer than the interval is still followed by a rest.
		k.due = time.Now().Add(max(k.cfg.Interval-time.Since(began), k.cfg.Interval/2))
	})
	return k.prune(append(files, saved))
}

// newestWhole returns the last backup that matches its checksum, or the zero file.
func (k *Keeper) newestWhole(ctx context.Context, files []file) file {
	for _, f := range slices.Backward(files) {
		if slices.Contains(k.unusable, f.name) {
			continue
		}
		keys, err := k.folder.verify(ctx, f)
		if err == nil {
			f.keys = keys
			return f
		}
		if ctx.Err() == nil {
			k.unusable = append(k.unusable, f.name)
			k.cfg.Log.Warn("a backup cannot be used", "file", k.folder.path(f.name), "error", err)
		}
	}
	return file{}
}

// resumeFrom takes up the schedule from a backup in the folder, so that a restart makes none before its time.
func (k *Keeper) resumeFrom(found file) {
	age := k.wallClock().Sub(found.created)
	k.update(func() {
		k.newest = found
		// The age of a backup from the future is unknown, so a new one is due, as it is with none.
		k.due = time.Time{}
		if found.name != "" && age >= 0 {
			k.agedFrom = time.Now().Add(-age)
			k.due = k.agedFrom.Add(k.cfg.Interval)
		}
	})
}

var errNotPruned = errors.New("older backups cannot be deleted")

// prune takes a list that ends with a backup which has been checked.
func (k *Keeper) prune(files []file) error {
	space, err := k.folder.statDisk(k.cfg.Dir)
	if err != nil {
		return fmt.Errorf("%w: %w", errNotPruned, err)
	}
	doomed, cramped := expired(files, k.cfg.Settings, space)
	kept := len(files)
	for _, f := range doomed {
		if failure := os.Remove(k.folder.path(f.name)); failure == nil || errors.Is(failure, fs.ErrNotExist) {
			kept--
		} else {
			err = fmt.Errorf("%w: %w", errNotPruned, failure)
		}
	}
	k.update(func() { k.kept, k.cramped = kept, cramped })
	return err
}

// record takes in the outcome of a sync.
func (k *Keeper) record(err error) {
	limit := longestRetry
	if errors.Is(err, ErrBehind) {
		limit = longestBehindRetry
	}
	if errors.Is(err, syscall.EROFS) {
		err = fmt.Errorf("%w; under systemd, the unit needs the folder in ReadWritePaths=", err)
	}
	k.retry.Record(err, time.Now(), min(limit, k.cfg.Interval))
	k.update(func() {
		if k.failure == nil {
			k.failingSince = time.Now()
		}
		k.failure = err
	})
	failure := k.Report().Failure
	if failure != "" && failure != k.logged {
		k.cfg.Log.Warn("cannot back up", "error", failure)
	}
	k.logged = failure
}

func (k *Keeper) update(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}
