//go:build e2e && full

// Package vm tests orchd on a virtual machine, for what a container lacks: udev, LVM, dm-crypt and disks with serials.
package vm

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/cli/clitest"
)

const (
	// guestName and guestAddr are as vm-image.sh has them.
	guestName = "vm1"
	guestAddr = "10.0.2.15"

	gib = int64(1) << 30
	// probeLimit bounds one try to reach sshd. QEMU accepts a connection while the guest still boots, and passes it on late.
	probeLimit = 5 * time.Second
)

// disk is a blank SCSI disk. Its size is in bytes.
type disk struct {
	serial     string
	size       int64
	rotational bool
}

// machine is a Debian 12 host under QEMU. Its root is /dev/vda, and its data disks are /dev/sda and so on.
type machine struct {
	// image is the cached folder with the kernel, and dir has this machine's own files.
	image, dir string
	// disks are in the order of their kernel names.
	disks []disk
	// address is the loopback address and port that lead to the guest's sshd.
	address string
	userKey ssh.Signer
	hostKey ssh.PublicKey
	qemu    *process
}

// boot returns a new machine once systemd has finished starting it. The machine and its files go when the test ends.
func boot(t *testing.T, disks ...disk) *machine {
	t.Helper()
	m := newMachine(t)
	m.disks = slices.Clone(disks)
	for _, d := range disks {
		require.NoError(t, os.WriteFile(m.diskFile(d), nil, 0o600))
		require.NoError(t, os.Truncate(m.diskFile(d), d.size))
	}
	t.Cleanup(func() {
		if m.qemu == nil {
			return
		}
		if t.Failed() {
			journal := m.shWithin(time.Minute, `journalctl --boot | grep -v " sshd\[" | tail -n 80`)
			t.Logf("QEMU and the console:\n%s\nThe journal:\n%s%s", m.qemu.tail(), journal.Stdout, journal.Stderr)
		}
		m.qemu.kill()
	})
	m.powerOn(t)
	return m
}

// newMachine returns one that is off, and has only its root disk.
func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{dir: t.TempDir(), address: freeAddress(t)}
	m.image = strings.TrimSpace(run("", nil, checkout+"/deployments/testbed/vm-image.sh").OK(t))
	run("", nil, "cp", "--reflink=auto", "--sparse=always", filepath.Join(m.image, "root.img"), m.dir).OK(t)
	m.installKeys(t)
	return m
}

func (m *machine) diskFile(d disk) string { return filepath.Join(m.dir, "disk-"+d.serial) }

// installKeys writes a new host key, and a new key for root's logins, into the root disk before its first boot.
func (m *machine) installKeys(t *testing.T) {
	t.Helper()
	m.userKey, _ = newKey(t)
	host, hostPEM := newKey(t)
	m.hostKey = host.PublicKey()
	files := map[string][]byte{
		"/root/.ssh/authorized_keys":    ssh.MarshalAuthorizedKey(m.userKey.PublicKey()),
		"/etc/ssh/ssh_host_ed25519_key": hostPEM,
	}
	var commands strings.Builder
	for path, content := range files {
		folder, name := filepath.Split(path)
		require.NoError(t, os.WriteFile(filepath.Join(m.dir, name), content, 0o600))
		fmt.Fprintf(&commands, "cd %s\nwrite %s %[2]s\n", folder, name)
	}
	m.editRoot(t, commands.String())
}

// editRoot runs commands of debugfs on the root disk, before its first boot. They find local files in the machine's folder.
func (m *machine) editRoot(t *testing.T, commands string) {
	t.Helper()
	// A user's PATH may lack the folder of debugfs.
	run(commands, nil, "sh", "-c", `cd "$0" && PATH=$PATH:/usr/sbin:/sbin debugfs -w -f - root.img`, m.dir).OK(t)
}

// newKey also returns the key as a file for OpenSSH.
func newKey(t *testing.T) (signer ssh.Signer, file []byte) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err = ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	return signer, pem.EncodeToMemory(block)
}

// accelerator has QEMU's flags for KVM if that can be opened, and else for emulation.
func accelerator() []string {
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err != nil {
		return []string{"-accel", "tcg"}
	}
	kvm.Close()
	// QEMU takes the first that works.
	return []string{"-accel", "kvm", "-accel", "tcg"}
}

func (m *machine) qemuCommand() []string {
	// The guest's flushes are skipped: what it has written outlasts QEMU all the same, in this machine's page cache.
	const driveOptions = "if=none,format=raw,cache=unsafe,discard=unmap"
	const kernelOptions = "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 " +
		"scsi_mod.scan=sync fsck.mode=skip mitigations=off no_timer_check cryptomgr.notests"
	argv := append([]string{"qemu-system-x86_64"}, accelerator()...)
	argv = append(argv,
		"-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio",
		// Westmere has instructions for CRC32 and AES, and lacks AVX, which is slow to emulate.
		"-machine", "q35", "-cpu", "Westmere", "-smp", "2", "-m", "4G",
		"-kernel", filepath.Join(m.image, "vmlinuz"), "-initrd", filepath.Join(m.image, "initrd.img"), "-append", kernelOptions,
		"-netdev", "user,id=net,restrict=on,ipv6=off,hostfwd=tcp:"+m.address+"-"+guestAddr+":22",
		"-device", "virtio-net-pci,netdev=net,romfile=",
		"-device", "virtio-rng-pci",
		"-drive", "id=root,"+driveOptions+",file="+filepath.Join(m.dir, "root.img"),
		"-device", "virtio-blk-pci,drive=root",
		"-device", "virtio-scsi-pci",
	)
	for target, d := range m.disks {
		// In SCSI, a rate of 1 means that the disk does not rotate.
		rate := 1
		if d.rotational {
			rate = 7200
		}
		argv = append(argv,
			"-drive", fmt.Sprintf("id=data%d,%s,file=%s", target, driveOptions, m.diskFile(d)),
			"-device", fmt.Sprintf("scsi-hd,drive=data%d,scsi-id=%[1]d,serial=%s,device_id=%[2]s,rotation_rate=%d", target, d.serial, rate),
		)
	}
	return argv
}

func (m *machine) powerOn(t *testing.T) {
	t.Helper()
	began := time.Now()
	m.qemu = spawn(t, filepath.Join(m.dir, "console.log"), m.qemuCommand()...)
	m.qemu.await(t, m.probeSSH)
	// A unit that has failed is for the test to judge.
	state := m.sh("systemctl is-system-running --wait")
	require.Contains(t, []string{"running\n", "degraded\n"}, state.Stdout, state.Stderr)
	t.Logf("%s booted in %s", guestName, time.Since(began).Round(time.Second))
}

// probeSSH succeeds once the guest's sshd sends its greeting.
func (m *machine) probeSSH() error {
	conn, err := m.dial(probeLimit)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

// dial connects to the forwarded port. Reads and writes fail once the limit has passed.
func (m *machine) dial(limit time.Duration) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", m.address)
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(limit)) // it fails only on a closed connection
	}
	return conn, err
}

// powerCycle shuts the machine down cleanly, and boots it on the same port with its first data disk moved to the end.
// Of two or more disks, each gets another kernel name.
func (m *machine) powerCycle(t *testing.T) {
	t.Helper()
	before := m.diskNames(t)
	// The connection may end before the command answers.
	m.sh("systemctl poweroff")
	require.NoError(t, m.qemu.wait(t))
	if len(m.disks) < 2 {
		m.powerOn(t)
		return
	}
	m.disks = slices.Concat(m.disks[1:], m.disks[:1])
	m.powerOn(t)
	for serial, name := range m.diskNames(t) {
		require.NotEqual(t, before[serial], name, "disk %s has kept its name", serial)
	}
}

// diskNames maps each data disk's serial to its kernel name, such as sda.
func (m *machine) diskNames(t *testing.T) map[string]string {
	t.Helper()
	names := map[string]string{}
	for line := range strings.Lines(m.sh("udevadm settle && lsblk --scsi --noheadings --raw --output NAME,SERIAL").OK(t)) {
		name, serial, _ := strings.Cut(strings.TrimSpace(line), " ")
		names[serial] = name
	}
	assert.Len(t, names, len(m.disks))
	return names
}

// sh runs a script in root's bash, with the test's own key. The code is -1 if the script gave none.
func (m *machine) sh(script string) clitest.Result { return m.shWithin(patience, script) }

func (m *machine) shWithin(limit time.Duration, script string) clitest.Result {
	login, err := m.logIn(limit)
	if err != nil {
		return clitest.Result{Code: -1, Stderr: err.Error()}
	}
	defer login.Close()
	return runOver(login, script)
}

// logIn returns root's connection, which fails once the limit has passed.
func (m *machine) logIn(limit time.Duration) (*ssh.Client, error) {
	conn, err := m.dial(limit)
	if err != nil {
		return nil, err
	}
	login, channels, requests, err := ssh.NewClientConn(conn, m.address, &ssh.ClientConfig{
		User:            "root",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(m.userKey)},
		HostKeyCallback: ssh.FixedHostKey(m.hostKey),
	})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(login, channels, requests), nil
}

func runOver(login *ssh.Client, script string) clitest.Result {
	var stdout, stderr strings.Builder
	session, err := login.NewSession()
	if err == nil {
		defer session.Close()
		session.Stdout = &stdout
		session.Stderr = &stderr
		err = session.Run(script)
	}
	result := clitest.Result{Stdout: stdout.String(), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		result.Code = exit.ExitStatus()
	} else if err != nil {
		result.Code = -1
		result.Stderr += err.Error()
	}
	return result
}
