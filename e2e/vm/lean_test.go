//go:build e2e && full

package vm

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// leanMachine boots the same image in a few seconds, with only systemd, sshd and what a test enables: see testdata/lean-init.sh.
// Its root, /var/lib/orchd-host and /srv are three file systems, so a sync of one does nothing for the others.
type leanMachine struct {
	*machine
	// apiAddress leads to port 7440 of the guest.
	apiAddress string
	// dirsync has the last two file systems write each change of a folder at once, from the next boot on.
	// Without it they write nothing for some seconds, unless it is synced.
	dirsync bool
	writes  writeCounter
	// login lasts for one boot, since each handshake costs the guest much time.
	login *ssh.Client
	// boots are the QEMU processes that it has had.
	boots []*process
}

// leanDisks are the files of the NVMe namespaces, in order. The kernel has that driver built in, and so needs no initramfs.
var leanDisks = []string{"root.img", "orchd-host.img", "srv.img"}

// bootLean takes more files for the root disk: the local file for each path. The machine and its files go when the test ends.
func bootLean(t *testing.T, files map[string]string) *leanMachine {
	t.Helper()
	m := &leanMachine{machine: newMachine(t), apiAddress: freeAddress(t)}
	m.editRoot(t, "mkdir /var/lib/orchd-host\n")
	m.putInRoot(t, "/lean-init.sh", "testdata/lean-init.sh")
	for target, source := range files {
		m.putInRoot(t, target, source)
	}
	for _, name := range leanDisks[1:] {
		const format = `PATH=$PATH:/usr/sbin:/sbin mke2fs -q -t ext4 -E lazy_itable_init=0 "$0" 1G`
		run("", nil, "sh", "-c", format, filepath.Join(m.dir, name)).OK(t)
	}
	m.writes.follow(t, m.tracePipe())
	t.Cleanup(func() {
		if m.qemu == nil {
			return
		}
		if t.Failed() {
			t.Logf("QEMU and the console:\n%s", m.qemu.tail())
		}
		m.cut()
		var cpu time.Duration
		for _, qemu := range m.boots {
			cpu += qemu.cpu
		}
		t.Logf("QEMU used %s of processor time in %d boots", cpu.Round(time.Second), len(m.boots))
	})
	m.powerOn(t)
	return m
}

func (m *leanMachine) putInRoot(t *testing.T, target, source string) {
	t.Helper()
	folder, name := path.Split(target)
	run("", nil, "cp", source, filepath.Join(m.dir, name)).OK(t)
	m.editRoot(t, fmt.Sprintf("cd %s\nwrite %s %[2]s\n", folder, name))
}

func (m *leanMachine) tracePipe() string { return filepath.Join(m.dir, "writes") }

func (m *leanMachine) qemuCommand() []string {
	kernelOptions := "root=/dev/nvme0n1 rootwait rw init=/lean-init.sh console=ttyS0 quiet panic=-1 net.ifnames=0 " +
		"mitigations=off no_timer_check cryptomgr.notests mount_options=noatime"
	if m.dirsync {
		kernelOptions += ",dirsync"
	}
	forwards := fmt.Sprintf("hostfwd=tcp:%[1]s-%[3]s:22,hostfwd=tcp:%[2]s-%[3]s:7440", m.address, m.apiAddress, guestAddr)
	argv := append([]string{"qemu-system-x86_64"}, accelerator()...)
	argv = append(argv,
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-machine", "q35", "-cpu", "Westmere", "-smp", "1", "-m", "512M",
		"-kernel", filepath.Join(m.image, "vmlinuz"), "-append", kernelOptions,
		"-netdev", "user,id=net,restrict=on,ipv6=off,"+forwards,
		"-device", "virtio-net-pci,netdev=net,romfile=",
		"-device", "nvme,serial=lean",
		"-trace", "pci_nvme_write", "-D", m.tracePipe(),
	)
	for i, name := range leanDisks {
		argv = append(argv,
			"-drive", fmt.Sprintf("id=disk%d,if=none,format=raw,cache=unsafe,file=%s", i, filepath.Join(m.dir, name)),
			"-device", fmt.Sprint("nvme-ns,drive=disk", i),
		)
	}
	return argv
}

// powerOn returns once systemd has started, or failed to start, every unit that is enabled.
func (m *leanMachine) powerOn(t *testing.T) {
	t.Helper()
	console := filepath.Join(m.dir, "console.log")
	require.NoError(t, os.WriteFile(console, nil, 0o600))
	m.qemu = spawn(t, console, m.qemuCommand()...)
	m.boots = append(m.boots, m.qemu)
	m.qemu.await(t, func() error {
		if text, _ := os.ReadFile(console); !strings.Contains(string(text), "lean machine is up") {
			return errors.New("its sshd has not started")
		}
		return nil
	})
	var err error
	m.login, err = m.logIn(patience)
	require.NoError(t, err)
	state := m.sh("systemctl is-system-running --wait")
	require.Contains(t, []string{"running\n", "degraded\n"}, state.Stdout, state.Stderr)
}

func (m *leanMachine) sh(script string) clitest.Result { return runOver(m.login, script) }

// cut takes the power away now. All that the guest has not sent to a disk is lost.
func (m *leanMachine) cut() {
	m.writes.at(0, nil)
	m.qemu.kill()
	if m.login != nil {
		m.login.Close()
	}
}

// cutAtWrite takes the power away as soon as m.writes has reached the count. m.qemu.ended tells when, and cut has to follow.
func (m *leanMachine) cutAtWrite(count int) {
	qemu := m.qemu
	m.writes.at(count, func() { _ = qemu.Kill() }) // it may have ended
}

// writeCounter counts the guest's writes to its disks. They are a clock that runs only while there is work, whatever the load on this machine.
type writeCounter struct {
	mu         sync.Mutex
	count, due int
	action     func()
}

// follow makes the pipe on which QEMU traces each write as a line, and reads it until the test ends.
func (w *writeCounter) follow(t *testing.T, pipe string) {
	t.Helper()
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	// As a writer too, it does not see the end of the pipe at each cut.
	trace, err := os.OpenFile(pipe, os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { trace.Close() })
	go func() {
		for lines := bufio.NewScanner(trace); lines.Scan(); {
			w.mu.Lock()
			w.count++
			w.actIfDue()
			w.mu.Unlock()
		}
	}()
}

func (w *writeCounter) now() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.count
}

// at replaces the one action that waits for a count.
func (w *writeCounter) at(count int, action func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due, w.action = count, action
	w.actIfDue()
}

func (w *writeCounter) actIfDue() {
	if w.action != nil && w.count >= w.due {
		w.action()
		w.action = nil
	}
}
