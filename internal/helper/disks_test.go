package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// fakeDisks is a machine in a folder. Each of its nodes is a file that holds its major:minor.
type fakeDisks struct {
	*diskProber
	t     *testing.T
	count int
	// labels and onRead go by the node's name.
	labels map[string][]string
	onRead map[string]func() error

	mu              sync.Mutex
	opened, claimed []string
}

type attributes = map[string]string

func newFakeDisks(t *testing.T) *fakeDisks {
	root := t.TempDir()
	f := &fakeDisks{t: t}
	f.diskProber = &diskProber{sys: root + "/sys", dev: root + "/dev", proc: root + "/proc", devices: f, limit: time.Minute}
	f.write(f.proc+"/self/mountinfo", "")
	require.NoError(t, os.MkdirAll(f.sys+"/block", 0o700))
	return f
}

func (f *fakeDisks) write(file, content string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(f.t, os.WriteFile(file, []byte(content), 0o600))
}

// add numbers the disks 8:1, 8:2 and so on.
func (f *fakeDisks) add(name string, files attributes) {
	f.count++
	number := fmt.Sprint("8:", f.count)
	f.write(filepath.Join(f.dev, nodeName(name)), number)
	f.write(filepath.Join(f.sys, "block", name, "dev"), number+"\n")
	f.write(filepath.Join(f.sys, "block", name, "size"), "2048\n")
	for file, content := range files {
		f.write(filepath.Join(f.sys, "block", name, file), content)
	}
}

func (f *fakeDisks) byName() map[string]wire.ProbedDisk {
	disks, err := f.probeAll(f.t.Context())
	require.NoError(f.t, err)
	named := map[string]wire.ProbedDisk{}
	for _, disk := range disks {
		named[strings.TrimPrefix(disk.Path, f.dev+"/")] = disk
	}
	return named
}

func (f *fakeDisks) record(list *[]string, node string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(*list, filepath.Base(node))
}

func (f *fakeDisks) numberOf(node string) string { return readText(node) }

func (f *fakeDisks) readHead(node string) ([]byte, error) {
	f.record(&f.opened, node)
	if read := f.onRead[filepath.Base(node)]; read != nil {
		return nil, read()
	}
	return make([]byte, wire.DiskHead), nil
}

func (f *fakeDisks) signatures(_ context.Context, node string) ([]string, error) {
	return f.labels[filepath.Base(node)], nil
}

func (f *fakeDisks) isBusy(node string) (bool, error) {
	f.record(&f.claimed, node)
	return true, nil
}

func TestWhichDisksAreListedAndOpened(t *testing.T) {
	f := newFakeDisks(t)
	require.NoError(t, os.MkdirAll(f.sys+"/devices/usb2/2-1/sdu", 0o700))
	require.NoError(t, os.Symlink("../devices/usb2/2-1/sdu", f.sys+"/block/sdu"))
	for _, name := range strings.Fields("sda sdu cciss!c0d0 loop0 rbd0 nbd0 zram0 ram0 sr0 fd0 md127 nodeless misnumbered") {
		f.add(name, nil)
	}
	f.add("empty", attributes{"size": "0\n"})
	f.add("dm-0", attributes{"dm/uuid": "mpath-3600\n"})
	f.add("dm-1", attributes{"dm/uuid": "part1-mpath-3600\n"})
	f.add("dm-2", attributes{"dm/uuid": "LVM-abc\n"})
	require.NoError(t, os.Remove(f.dev+"/nodeless"))
	f.write(f.dev+"/misnumbered", "9:9")

	disks := f.byName()
	kinds := map[string]string{}
	for name, disk := range disks {
		kinds[name] = disk.Kind
	}
	assert.Equal(t, map[string]string{
		"sda": "disk", "cciss/c0d0": "disk", "sdu": "usb", "loop0": "loop", "dm-0": "multipath", "rbd0": "rbd", "nbd0": "nbd", "zram0": "zram",
	}, kinds)
	assert.ElementsMatch(t, []string{"sda", "c0d0", "sdu", "loop0", "dm-0"}, f.opened)
	assert.Equal(t, "orchd does not open rbd devices", disks["rbd0"].Failure)
}

func TestTheIDOfADisk(t *testing.T) {
	long := "nvme." + strings.Repeat("a", 300)
	for _, c := range []struct {
		name             string
		files            attributes
		id, file, serial string
	}{
		{"sda", attributes{"device/wwid": "naa.5000\n", "device/vpd_pg80": "\x00\x80\x00\x04  S1junk"}, "naa.5000", "device/wwid", "S1"},
		{"sda", attributes{"device/wwid": "t10.ATA     Big/Disk  S1\n"}, "t10.ATA_Big_Disk_S1", "device/wwid", ""},
		{"sda", attributes{"device/wwid": "naa.0000\n", "device/vpd_pg80": "\x00\x80\x00\x20S1"}, "S1", "device/vpd_pg80", "S1"},
		{"vda", attributes{"serial": "S2"}, "S2", "serial", "S2"},
		{"vda", attributes{"serial": ""}, "", "", ""},
		{"nvme0n1", attributes{"wwid": "eui.01\n", "nsid": "1\n", "device/serial": "S3  \n"}, "eui.01", "wwid", "S3"},
		{"nvme0n2", attributes{"nsid": "2\n", "device/serial": "S3  \n"}, "S3-n2", "device/serial", "S3"},
		{"nvme0n3", attributes{"wwid": long + "-3\n"}, long[:183] + "-" + hexSum(long + "-3")[:16], "wwid", ""},
		{"dm-0", attributes{"dm/uuid": "mpath-3600\n", "slaves/sdp": "", "../sdp/device/serial": "S4"}, "mpath-3600", "dm/uuid", "S4"},
		{"loop0", attributes{"loop/backing_file": "/a/h1-0.img\n"}, "loop-h1-0.img-" + hexSum("/a/h1-0.img")[:8], "loop/backing_file", ""},
		{"loop0", attributes{"loop/backing_file": "/b/c d (deleted)\n"}, "loop-c_d-" + hexSum("/b/c d")[:8], "loop/backing_file", ""},
	} {
		f := newFakeDisks(t)
		f.add(c.name, c.files)
		disk := f.byName()[c.name]
		assert.Equal(t, []string{c.id, c.serial, ""}, []string{disk.ID, disk.Serial, disk.Failure})
		if c.file != "" {
			assert.Equal(t, filepath.Join(f.sys, "block", c.name, c.file), disk.IDFile)
			assert.Equal(t, hexSum(c.files[c.file]), disk.IDSum)
		}
	}
}

func TestAnUnreadableWWNDoesNotGiveADiskAnotherID(t *testing.T) {
	f := newFakeDisks(t)
	f.add("sda", attributes{"wwid/is-a-folder": "", "serial": "S1"})
	disk := f.byName()["sda"]
	assert.Empty(t, disk.ID)
	assert.Contains(t, disk.Failure, "wwid")
}

func TestOnlyADiskThatShowsNoUseIsOpenedExclusively(t *testing.T) {
	f := newFakeDisks(t)
	for _, name := range strings.Fields("mounted btrfs swap blank labelled") {
		f.add(name, nil)
	}
	f.add("held", attributes{"holders/dm-0": ""})
	f.add("split", attributes{"split1/partition": "1"})
	f.add("sda", attributes{"sda1/partition": "1", "sda1/dev": "259:1", "sda1/holders/md0": "", "sda2/partition": "2", "sda2/dev": "259:2"})
	f.labels = map[string][]string{"labelled": {"ext4"}}
	f.write(f.dev+"/sda2", "259:2")
	f.write(f.dev+"/disk/by-id/wwn-1", "8:4")
	f.write(f.proc+"/swaps", "Filename Type Size\n"+f.dev+"/swap  partition 1\n"+f.dev+"/sda2 partition 1\n")
	f.write(f.proc+"/self/mountinfo", `1 0 8:1 / /a\040b rw - ext4 /dev/root rw
2 0 0:40 / /pool rw - btrfs `+f.dev+`/btrfs rw
3 0 259:1 / /boot rw - ext4 /dev/sda1 rw
4 0 0:41 / /run rw - tmpfs tmpfs rw
`)

	disks := f.byName()
	assert.Equal(t, []string{"blank"}, f.claimed)
	assert.True(t, disks["blank"].Busy)
	assert.EqualValues(t, []string{f.dev + "/disk/by-id/wwn-1"}, disks["blank"].Aliases)
	assert.EqualValues(t, []string{"/a b"}, disks["mounted"].Mounts)
	assert.EqualValues(t, []string{"/pool"}, disks["btrfs"].Mounts)
	assert.EqualValues(t, []string{"sda1", "sda2"}, disks["sda"].Partitions)
	assert.EqualValues(t, []string{"md0"}, disks["sda"].Holders)
	assert.EqualValues(t, []string{"/boot"}, disks["sda"].Mounts)
	assert.True(t, disks["sda"].Swap)
}

func TestAHungOrBrokenDiskFailsAlone(t *testing.T) {
	f := newFakeDisks(t)
	f.limit = time.Second
	for _, name := range strings.Fields("broken hung well") {
		f.add(name, attributes{"serial": name})
	}
	f.onRead = map[string]func() error{
		"broken": func() error { return errors.New("input/output error") },
		"hung":   func() error { <-t.Context().Done(); return t.Context().Err() },
	}
	for range 2 {
		disks := f.byName()
		assert.Equal(t, "input/output error", disks["broken"].Failure)
		assert.Equal(t, "it has not answered within 1s", disks["hung"].Failure)
		assert.Equal(t, "hung", disks["hung"].ID)
		assert.Empty(t, disks["well"].Failure)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	assert.ElementsMatch(t, strings.Fields("broken broken hung well well"), f.opened, "one thread waits for the hung disk")
}
