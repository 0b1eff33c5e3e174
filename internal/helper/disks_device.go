package helper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// blockDevices is all that a probe does with the nodes in /dev.
type blockDevices interface {
	// numberOf returns major:minor, or "" for what is not a block device. It follows links, and opens nothing.
	numberOf(node string) string
	readHead(node string) ([]byte, error)
	signatures(ctx context.Context, node string) ([]string, error)
	isBusy(node string) (bool, error)
}

// kernelDevices implements blockDevices.
type kernelDevices struct{}

func (kernelDevices) numberOf(node string) string {
	var stat unix.Stat_t
	if unix.Stat(node, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFBLK {
		return ""
	}
	number := uint64(stat.Rdev) //nolint:unconvert // it has 32 bits on some machines
	return fmt.Sprintf("%d:%d", unix.Major(number), unix.Minor(number))
}

// readHead bypasses the page cache.
// It reads the last block too, since wipefs takes a disk that it cannot read for a blank one.
func (kernelDevices) readHead(node string) ([]byte, error) {
	// With O_NONBLOCK, opening a drive does not wait for its medium.
	fd, err := unix.Open(node, unix.O_RDONLY|unix.O_DIRECT|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open it: %w", err)
	}
	defer unix.Close(fd)
	if err := unix.SetNonblock(fd, false); err != nil {
		return nil, fmt.Errorf("open it: %w", err)
	}
	blockSize, err := unix.IoctlGetUint32(fd, unix.BLKSSZGET)
	if err != nil {
		return nil, fmt.Errorf("read its block size: %w", err)
	}
	size, err := unix.Seek(fd, 0, io.SeekEnd)
	if err != nil {
		return nil, fmt.Errorf("read its size: %w", err)
	}
	// Direct reads need aligned memory, which a mapping is.
	block, err := unix.Mmap(-1, 0, int(blockSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	defer unix.Munmap(block) //nolint:errcheck // the mapping is valid

	lastBlock := size/int64(blockSize) - 1
	if err := readBlock(fd, block, lastBlock); err != nil {
		return nil, err
	}
	if err := readBlock(fd, block, 0); err != nil {
		return nil, err
	}
	return bytes.Clone(block[:wire.DiskHead]), nil
}

func readBlock(fd int, block []byte, index int64) error {
	length, err := unix.Pread(fd, block, index*int64(len(block)))
	if err == nil && length < len(block) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("read block %d: %w", index, err)
	}
	return nil
}

// signatures asks wipefs, which only reads unless it is given --all or --offset.
// Unlike blkid it lists every signature, and a GPT that has lost its protective MBR.
func (kernelDevices) signatures(ctx context.Context, node string) ([]string, error) {
	listed, err := output(ctx, wire.DiskProbeLimit, "wipefs", "--no-act", "--noheadings", "--output", "TYPE", node)
	if err != nil {
		return nil, err
	}
	names := strings.Fields(string(listed))
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (kernelDevices) isBusy(node string) (bool, error) {
	file, err := os.OpenFile(node, os.O_RDONLY|os.O_EXCL|unix.O_NONBLOCK, 0)
	if errors.Is(err, unix.EBUSY) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return false, file.Close()
}
