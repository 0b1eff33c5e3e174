package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// survey says what keeps orchd from using the host. It changes nothing, and may take away the helper that was sent for it.
func (h *host) survey(ctx context.Context, query wire.SurveyQuery) (*wire.Survey, error) {
	stored, foreign := h.ownFence(mainLane)
	found, err := h.describe(ctx)
	err = errors.Join(foreign, err)
	if stored.cluster != h.hello.Cluster && (query.Trial || err != nil) {
		deleteOwnCopy()
		_ = unix.Rmdir(h.dir) // it stays unless it was made for the helper alone
	}
	return found, err
}

func (h *host) describe(ctx context.Context) (*wire.Survey, error) {
	if !path.IsAbs(h.dir) {
		return nil, fmt.Errorf("%q cannot be orchd's folder: the user needs a home", h.dir)
	}
	if _, err := readStat(os.Getpid()); err != nil {
		return nil, errors.New("/proc is not mounted")
	}
	if err := h.supervisor.survey(ctx); err != nil {
		return nil, err
	}
	folder, err := writableFolder(h.dir)
	if err != nil {
		return nil, err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(folder, &disk); err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	found := &wire.Survey{
		Dir: h.dir, Supervisor: h.hello.Supervisor, Machine: machineID(h.dir), Clock: time.Now(), Facts: readFacts(),
		Free: disk.Bavail * uint64(disk.Frsize), //nolint:gosec // a block has a size
	}
	for _, addr := range ownAddresses() {
		found.Addresses = append(found.Addresses, addr.String())
	}
	return found, nil
}

// writableFolder returns the folder, or if that has yet to be made, the nearest above it.
func writableFolder(folder string) (string, error) {
	for !exists(folder) && folder != "/" {
		folder = path.Dir(folder)
	}
	if unix.Access(folder, unix.W_OK) != nil {
		return "", fmt.Errorf("%s is not writable", folder)
	}
	return folder, nil
}
