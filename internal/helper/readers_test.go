package helper

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

func TestANameThatIsLoopback(t *testing.T) {
	for hosts, want := range map[string]bool{
		"127.0.1.1\th2":                          true,
		"192.0.2.2 h2\r\n127.0.1.1 a.b H2 # x\r": true,
		"::1 localhost h2":                       true,
		"127.0.0.1 localhost\n192.0.2.2 h2":      false,
		"#127.0.1.1 h2\n127.0.1.1 h22 # h2":      false,
	} {
		assert.Equal(t, want, mapsToLoopback(hosts, "h2"), hosts)
	}
}

func TestAConnectionGoesToTheMostExactListener(t *testing.T) {
	var listeners []listener
	for _, at := range []string{"0.0.0.0:80", "127.0.0.2:80", "[::]:80", "[::]:81"} {
		listeners = append(listeners, listener{netip.MustParseAddrPort(at), at})
	}
	for dialled, want := range map[string]string{"127.0.0.2:80": "127.0.0.2:80", "127.0.0.1:80": "0.0.0.0:80", "[::1]:80": "[::]:80", "[::ffff:127.0.0.1]:81": "[::]:81"} {
		assert.Equal(t, []listener{{netip.MustParseAddrPort(want), want}}, answering(listeners, netip.MustParseAddrPort(dialled)), dialled)
	}
	assert.Empty(t, answering(listeners, netip.MustParseAddrPort("127.0.0.1:82")))
}

func TestAProcessMayHaveAnyName(t *testing.T) {
	top := tree(t, map[string]string{"stat": "7 (a) Z 1 (b) S 1 2 3 0 0 0 0 0 0 0 10 20 30 40 0 0 0 0 99 0\n", "cut": "7 (a) S 1 2"})
	stat, err := readStatFile(top + "/stat")
	require.NoError(t, err)
	assert.Equal(t, processStat{processID: processID{7, 99}, line: stat.line, name: "a) Z 1 (b", state: "S", parent: 1, group: 2, session: 3, cpu: 100}, stat)
	assert.False(t, notedProcess(top+"/cut").lives())
}

func TestAProcessLivesAsLongAsAnyOfItsThreads(t *testing.T) {
	for threads, ended := range map[string]bool{"1": true, "3": false} {
		top := tree(t, map[string]string{"stat": "7 (a) Z 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 " + threads + " 0 99 0"})
		stat, err := readStatFile(top + "/stat")
		require.NoError(t, err)
		assert.Equal(t, ended, stat.isZombie(), threads)
	}
}

func TestDisksAreThoseWithHardware(t *testing.T) {
	top := tree(t, map[string]string{
		"sda/size": "2\n", "sda/device/model": "Spinner   \n", "sda/queue/rotational": "1\n",
		"cciss!c0d0/size": "4\n", "cciss!c0d0/device/x": "",
		"loop0/size": "8\n", "sr0/size": "0\n", "sr0/device/x": "", "nvme0c0n1/size": "8\n", "nvme0c0n1/device/x": "", "nvme0c0n1/hidden": "1\n",
	})
	assert.Equal(t, []wire.Disk{{Path: "/dev/cciss/c0d0", Size: 2048}, {Path: "/dev/sda", Model: "Spinner", Size: 1024, Rotational: true}}, readDisks(top))
}

func TestALogIsFollowedThroughItsRenaming(t *testing.T) {
	p := &processes{layout: layout{tree(t, map[string]string{"run/a:log": "one\ntwo\n"})}}
	file := p.runFile("a", runLog)
	write := func(text string) {
		opened, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		require.NoError(t, err)
		defer opened.Close()
		_, err = opened.WriteString(text)
		require.NoError(t, err)
	}
	var cursor string
	next := func() string {
		log, err := p.readLog(t.Context(), wire.LogQuery{Daemon: "a", Last: 1, Cursor: cursor})
		require.NoError(t, err)
		cursor = log.Cursor
		return string(log.Text)
	}
	assert.Equal(t, "two\n", next())
	write("three\nfo")
	assert.Equal(t, "three\n", next())
	assert.Empty(t, next())
	write("ur\n")
	require.NoError(t, os.Rename(file, p.runFile("a", runOlderLog)))
	write("five\n")
	assert.Equal(t, []string{"four\n", "five\n", ""}, []string{next(), next(), next()})

	write(strings.Repeat("x", wire.MaxLog+1) + "\nsix\n")
	assert.Len(t, next(), wire.MaxLog, "a line that never ends holds up no others")
	assert.Equal(t, "x\nsix\n", next())
}

func TestAnExitIsRememberedPastTheNextStart(t *testing.T) {
	const path = dbus.ObjectPath(ownUnitPaths + "a_2eservice")
	b := newBus(func() {})
	signal := func(code, status int32) {
		body := []any{systemdName + ".Service", map[string]dbus.Variant{"ExecMainCode": dbus.MakeVariant(code), "ExecMainStatus": dbus.MakeVariant(status)}, []string{}}
		message := dbus.Message{Type: dbus.TypeSignal, Body: body, Headers: map[dbus.HeaderField]dbus.Variant{
			dbus.FieldPath: dbus.MakeVariant(path), dbus.FieldInterface: dbus.MakeVariant("org.freedesktop.DBus.Properties"),
			dbus.FieldMember: dbus.MakeVariant("PropertiesChanged"), dbus.FieldSignature: dbus.MakeVariant(dbus.SignatureOf(body...)),
		}}
		var raw bytes.Buffer
		require.NoError(t, message.EncodeTo(&raw, binary.LittleEndian))
		b.hearSignal(raw.Bytes())
	}
	signal(codeExited, 9)
	signal(0, 0)
	assert.Equal(t, "exited with status 9", b.exits.last(path))
	b.exits.keepOnly(nil)
	assert.Empty(t, b.exits.last(path))
}
