package autobackup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/diskspace"
	"github.com/orchd/orchd/internal/pki"
)

const (
	mib  = 1 << 20
	year = 365 * 24 * time.Hour
)

// conditions are what a test changes while a Keeper runs.
type conditions struct {
	// skew is how far the wall clock is wrong.
	skew time.Duration
	// room is what the folder may hold before it eats the reserve.
	room      int64
	stateSize int64
	takeErr   error
	// damage loses a byte on its way to the disk.
	damage bool
	// whileWriting runs after a backup's size has been judged.
	whileWriting func()
}

// machine runs one Keeper after another on a real folder, with a simulated clock and disk size.
type machine struct {
	*Keeper
	t    *testing.T
	dir  string
	stop func()
	// log may be read once the Keeper has stopped.
	log strings.Builder

	mu  sync.Mutex
	now conditions
}

func onMachine(t *testing.T, test func(t *testing.T, m *machine)) {
	synctest.Test(t, func(t *testing.T) {
		m := &machine{t: t, dir: filepath.Join(t.TempDir(), "backups"), stop: func() {}, now: conditions{room: 100 * mib}}
		defer func() { m.stop() }()
		test(t, m)
	})
}

func (m *machine) set(change func(*conditions)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.now)
}

func (m *machine) conditions() conditions {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now
}

// restart starts a Keeper that makes a backup each hour and keeps three.
func (m *machine) restart() {
	m.stop()
	m.Keeper = New(Config{
		Settings: Settings{Interval: time.Hour, Keep: 3, Dir: m.dir}, ClusterID: "c1", Server: "s", Log: slog.New(slog.NewTextHandler(&m.log, nil)),
		Take: func(context.Context) (Backup, error) { return content{m.conditions()}, m.conditions().takeErr },
	})
	m.wallClock = func() time.Time { return time.Now().Add(m.conditions().skew) }
	m.folder.statDisk = m.statDisk
	ctx, cancel := context.WithCancel(m.t.Context())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx) })
	m.stop = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

func (m *machine) statDisk(dir string) (diskspace.Space, error) {
	space := diskspace.Space{Size: 200 * mib}
	space.Free = reserve(space) + m.conditions().room
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			space.Free -= info.Size()
		}
	}
	return space, err
}

func (m *machine) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// numbers are those of the backups, in a folder that has no partial one.
func (m *machine) numbers() (numbers []int64) {
	m.t.Helper()
	require.NoFileExists(m.t, m.folder.partial())
	files, err := m.folder.list()
	require.NoError(m.t, err)
	for _, f := range files {
		numbers = append(numbers, f.number)
	}
	return numbers
}

type content struct{ conditions }

func (c content) Size() int64 { return c.stateSize }

func (c content) Stream(w io.Writer) error {
	if c.whileWriting != nil {
		c.whileWriting()
	}
	if c.damage {
		_, _ = w.Write([]byte{0})
	}
	return backup.Write(w, pki.SealingKey{}, backup.Header{}, make([]byte, c.stateSize), nil)
}

func (content) Check(file io.ReaderAt, size int64) error {
	_, err := backup.Open(file, size)
	return err
}

func TestTheNewestAreKeptAndNoOtherFileIsTouched(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		const stamp = "-19990101T000000Z.backup"
		others := []string{
			"orchd-c2-s-000001" + stamp, "orchd-c1-s-2-000001" + stamp, "orchd-c1-s-000001" + stamp + ".keep",
			"orchd-19990101-000000.backup", ".orchd-c1-s2-partial", "orchd-c1-s-000007" + stamp + "/inside",
		}
		for _, name := range others {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(m.dir, name), nil, 0o600))
		}
		link := "orchd-c1-s-000008" + stamp
		require.NoError(t, os.Symlink(others[0], filepath.Join(m.dir, link)))
		require.NoError(t, os.WriteFile(filepath.Join(m.dir, ".orchd-c1-s-partial"), []byte("from a crash"), 0o600))

		m.restart()
		assert.Equal(t, []int64{1}, m.numbers())
		m.pass(4*time.Hour + 59*time.Minute)
		assert.Equal(t, []int64{3, 4, 5}, m.numbers())
		newest := filepath.Join(m.dir, "orchd-c1-s-000005-20000101T040000Z.backup")
		assert.Equal(t, Report{Interval: time.Hour, File: newest, Created: time.Date(2000, 1, 1, 4, 0, 0, 0, time.UTC), Age: 59 * time.Minute, Kept: 3}, m.Report())
		info, err := os.Stat(newest)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
		for _, name := range append(others, link) {
			assert.FileExists(t, filepath.Join(m.dir, name))
		}
	})
}

func TestACrashLoopNeitherAddsBackupsNorPutsThemOff(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		for range 25 {
			m.restart()
			m.pass(7 * time.Minute)
		}
		assert.Equal(t, []int64{1, 2, 3}, m.numbers())
		assert.Equal(t, 55*time.Minute, m.Report().Age)
	})
}

func TestAJumpOfTheClockChangesNothingWhileTheServerRuns(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.restart()
		for hour, skew := range []time.Duration{year, -year, 2 * year, 0} {
			m.set(func(c *conditions) { c.skew = skew })
			m.pass(59 * time.Minute)
			assert.Equal(t, 59*time.Minute, m.Report().Age)
			m.pass(time.Minute)
			assert.Contains(t, m.Report().File, fmt.Sprintf("-%06d-", hour+2))
		}
		assert.Equal(t, []int64{3, 4, 5}, m.numbers())
	})
}

func TestAClockThatIsWrongAtEveryOtherStartKeepsTheHistory(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.restart()
		m.pass(time.Hour)
		for range 5 {
			for _, skew := range []time.Duration{-20 * year, 0} {
				m.set(func(c *conditions) { c.skew = skew })
				m.restart()
				assert.Zero(t, m.Report().Age, "a backup of unknown age does not pass for a new one")
				m.pass(time.Minute)
			}
		}
		assert.Equal(t, []int64{1, 11, 12}, m.numbers())
	})
}

func TestAFailureIsReportedAndCostsNoOlderBackup(t *testing.T) {
	for cause, fault := range map[string]func(*machine, *conditions){
		"artifact":           func(_ *machine, c *conditions) { c.takeErr = errors.New("an artifact is missing") },
		"ReadWritePaths=":    func(_ *machine, c *conditions) { c.takeErr = syscall.EROFS },
		"does not read back": func(_ *machine, c *conditions) { c.damage = true },
		"there is no room":   func(_ *machine, c *conditions) { c.stateSize = 101 * mib },
		"have to stay free": func(m *machine, c *conditions) {
			c.whileWriting = func() { m.set(func(c *conditions) { c.room = 0 }) }
			c.stateSize = mib
		},
	} {
		t.Run(cause, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				m.restart()
				m.pass(2 * time.Hour)
				well := m.conditions()
				m.set(func(c *conditions) { fault(m, c) })
				m.pass(time.Hour)
				began := time.Now().UTC()
				assert.Contains(t, m.Report().Failure, cause)
				assert.False(t, m.Report().TooOld())
				m.pass(time.Hour + time.Second)
				assert.True(t, m.Report().TooOld())
				assert.Equal(t, began, m.Report().FailingSince)
				assert.Equal(t, []int64{1, 2, 3}, m.numbers())
				m.restart()
				assert.True(t, m.Report().TooOld(), "a restart does not hide it")

				m.set(func(c *conditions) { *c = well })
				m.pass(longestRetry)
				assert.Equal(t, []int64{2, 3, 4}, m.numbers())
				assert.Empty(t, m.Report().Failure)
			})
		})
	}
}

func TestAWaitForALeaderIsAFailureOnlyIfItLasts(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.set(func(c *conditions) { c.takeErr = ErrBehind })
		m.restart()
		m.pass(behindGrace - time.Second)
		assert.Equal(t, Report{Interval: time.Hour, Age: behindGrace - time.Second}, m.Report())
		m.pass(time.Hour)
		assert.Equal(t, ErrBehind.Error(), m.Report().Failure)
		assert.Empty(t, m.numbers())
		m.set(func(c *conditions) { c.takeErr = nil })
		m.pass(longestBehindRetry)
		assert.Equal(t, []int64{1}, m.numbers())

		m.set(func(c *conditions) { c.takeErr = ErrBehind })
		m.pass(time.Hour + behindGrace/2)
		m.stop()
		assert.Equal(t, 1, strings.Count(m.log.String(), "level=WARN"), "the long wait is logged once, and the short one not at all")
	})
}

func TestABackupThatIsDeletedOrDamagedIsMadeAgain(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.restart()
		require.NoError(t, os.RemoveAll(m.dir))
		m.pass(scanEvery)
		assert.Equal(t, []int64{1}, m.numbers())

		data, err := os.ReadFile(m.Report().File)
		require.NoError(t, err)
		data[600] ^= 1
		require.NoError(t, os.WriteFile(m.Report().File, data, 0o600))
		m.restart()
		assert.Equal(t, []int64{1, 2}, m.numbers())
	})
}

func TestASmallDiskKeepsFewerAndBackupsGoOn(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.set(func(c *conditions) { c.stateSize, c.room = mib, 5*mib/2 })
		m.restart()
		m.pass(3 * time.Hour)
		assert.Equal(t, []int64{4}, m.numbers())
		assert.True(t, m.Report().Cramped)
		assert.Empty(t, m.Report().Failure)
	})
}

func TestTheFoldersParentsAreNotMade(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		unmounted := m.dir
		m.dir = filepath.Join(unmounted, "orchd")
		m.restart()
		assert.Contains(t, m.Report().Failure, "no such file or directory")
		assert.NoDirExists(t, unmounted)
	})
}

func TestWhichBackupsGoForRoom(t *testing.T) {
	const gib = 1 << 30
	for name, row := range map[string]struct {
		sizes []int64
		// free is beyond the reserve of 2. All are in GiB.
		free    int64
		doomed  int
		cramped bool
	}{
		"none, with room":                        {sizes: []int64{1, 1, 1}, free: 10},
		"enough for the next to fit":             {sizes: []int64{1, 1, 3}, free: 2, doomed: 1, cramped: true},
		"enough to leave as much as they take":   {sizes: []int64{5, 5, 5, 5}, free: 6, doomed: 2, cramped: true},
		"none, if that would not make the room":  {sizes: []int64{1, 1, 50}, free: 10},
		"the surplus, and that is not for room":  {sizes: []int64{1, 1, 1, 1, 1, 1}, free: 10, doomed: 2},
		"never the newest, however full it gets": {sizes: []int64{9}, free: -2},
	} {
		var files []file
		for i, size := range row.sizes {
			files = append(files, file{number: int64(i), created: time.Unix(int64(i)*3600, 0), size: size * gib})
		}
		doomed, cramped := expired(files, Settings{Interval: time.Hour, Keep: 4}, diskspace.Space{Size: 100 * gib, Free: (2 + row.free) * gib})
		assert.ElementsMatch(t, files[:row.doomed], doomed, name)
		assert.Equal(t, row.cramped, cramped, name)
	}
}
