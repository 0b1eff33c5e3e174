package helper

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

func putFile(t *testing.T, file, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func FuzzManifest(f *testing.F) {
	f.Add("format=2\nlimits=1024 TERM 30\ncheck=0.500\nconfined=true\n", "c1", uint64(7), "a=b")
	f.Add("id=-1\ncluster\n\x00", "", uint64(1<<63), "")
	f.Fuzz(func(t *testing.T, rest, cluster string, id uint64, user string) {
		if strings.Contains(cluster+user, "\n") {
			return
		}
		l := layout{dir: t.TempDir()}
		text := fmt.Sprintf("%s\ncluster=%s\nid=%d\nuser=%s\n", rest, cluster, id, user)
		putFile(t, l.inDaemon("d", manifestFile), text)
		m, err := l.readManifest("d")
		require.NoError(t, err)
		require.True(t, m.found, "a damaged manifest does not make its daemon absent")
		require.True(t, m.IsOf(cluster, id) && !m.IsOf(cluster, id+1) && !m.IsOf(cluster+"x", id))
		require.Equal(t, []string{text, user}, []string{m.Text, m.User})
	})
}

func FuzzFence(f *testing.F) {
	f.Add("c1 1 2 99\n", uint64(1), uint64(2), uint64(100))
	f.Add("c1 1 2 000003 x", uint64(1), uint64(2), uint64(4))
	f.Add("c1 2 1 1\n", uint64(1), uint64(9), uint64(9))
	f.Add("c2 1 1 1\n", uint64(2), uint64(2), uint64(2))
	f.Add("c1 1 2", uint64(2), uint64(2), uint64(2))
	f.Fuzz(func(t *testing.T, text string, generation, term, seq uint64) {
		h := &host{layout: layout{dir: t.TempDir()}, hello: wire.Hello{Cluster: "c1"}}
		file := putFile(t, h.fenceFile(mainLane), text)
		before, damaged := readFence(file)
		fence := wire.Fence{Generation: generation, Term: term, Seq: seq}
		isLater := slices.Compare([]uint64{generation, term, seq}, []uint64{before.Generation, before.Term, before.Seq}) > 0

		err := h.advanceFence(mainLane, fence)
		require.Equal(t, damaged == nil && before.cluster == "c1" && isLater, err == nil, err)
		if err != nil {
			require.Equal(t, strings.TrimSpace(text), readText(file), "a refusal changes nothing")
			return
		}
		after, err := readFence(file)
		require.NoError(t, err)
		require.Equal(t, storedFence{"c1", fence}, after)
	})
}

func FuzzProcessStat(f *testing.F) {
	f.Add("sleep", uint32(7), uint64(12345))
	f.Add("a) Z 1 (\n) ", uint32(1), uint64(0))
	f.Fuzz(func(t *testing.T, name string, pid uint32, start uint64) {
		file := filepath.Join(t.TempDir(), "stat")
		if stat, err := readStatFile(putFile(t, file, name)); err != nil {
			require.Zero(t, stat)
		}
		// A process chooses its own name, and must not pass for another by it.
		line := fmt.Sprintf("%d (%s) S 2 3 4 0 -1 0 0 0 0 0 10 20 30 40 20 0 5 0 %d 0 0\n", pid/2, name, start)
		stat, err := readStatFile(putFile(t, file, line))
		require.NoError(t, err)
		want := processStat{processID: processID{int(pid / 2), start}, line: line, name: name, state: "S", parent: 2, group: 3, session: 4, threads: 5, cpu: 100}
		require.Equal(t, want, stat)
		for _, pid := range parsePIDs(name) {
			require.Positive(t, pid, "a signal to any other number reaches a group, or every process")
		}
	})
}

func FuzzListeners(f *testing.F) {
	f.Add([]byte{127, 0, 0, 1}, uint16(80), "1: 0100007F:0051 0:0 01 0 0 0 0 0 9\n")
	f.Add(netip.MustParseAddr("::ffff:127.0.0.1").AsSlice(), uint16(65535), "1: 01007:FFFFF 0:0 0A 0 0 0 0 0 9")
	f.Fuzz(func(t *testing.T, raw []byte, port uint16, rest string) {
		addr, isAddr := netip.AddrFromSlice(raw)
		if !isAddr {
			return
		}
		var local string
		for word := range slices.Chunk(raw, 4) {
			local += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
		}
		table := fmt.Sprintf("heading\n 0: %s:%04X 0:0 0A 0:0 0:0 0 0 0 77 1\n%s", local, port, rest)
		listeners, _ := readListenerTable(putFile(t, filepath.Join(t.TempDir(), "tcp"), table)) // the rest may have a line that is too long
		want := listener{netip.AddrPortFrom(addr.Unmap(), port), "socket:[77]"}
		require.Equal(t, want, listeners[0])
		require.Contains(t, answering(listeners, netip.AddrPortFrom(addr, port)), want)
	})
}

func FuzzSysfs(f *testing.F) {
	f.Add("naa.5000\n", "\x00\x80\x00\x04 S 1", "2048\n", "1 2 8:1 / /mnt\\040a rw - ext4 DEV/sda rw\n", "Filename\nDEV/sda partition 1 0 -2\n")
	f.Add("eui.0000", "\x00\x80\xff\xff"+strings.Repeat("$(x)", 80), "1", "1 2 0:9 / / rw shared:1 - btrfs DEV/sda rw\n", "")
	f.Fuzz(func(t *testing.T, wwid, serialPage, sectors, mounts, swaps string) {
		// The fake machine opens any path that starts with its /dev.
		if strings.Contains(mounts+swaps, "..") {
			return
		}
		machine := newFakeDisks(t)
		machine.add("sda", attributes{"device/wwid": wwid, "device/vpd_pg80": serialPage, "size": sectors})
		machine.write(machine.proc+"/self/mountinfo", strings.ReplaceAll(mounts, "DEV", machine.dev))
		machine.write(machine.proc+"/swaps", strings.ReplaceAll(swaps, "DEV", machine.dev))
		disks, _ := machine.probeAll(t.Context()) // a table of mounts that cannot be read gives none
		for _, d := range disks {
			require.Positive(t, d.Size)
			require.Regexp(t, fmt.Sprintf(`^[A-Za-z0-9_.:+-]{0,%d}$`, wire.MaxDiskID), d.ID, "the leader takes no other ID")
			if d.ID != "" {
				require.NotEmpty(t, strings.Trim(d.ID, "0-"), "many disks have such an ID")
				content, err := os.ReadFile(d.IDFile)
				require.NoError(t, err)
				require.Equal(t, hexSum(string(content)), d.IDSum)
			}
			for line := range strings.Lines(mounts) {
				if fields := strings.Split(line, " "); len(fields) > 2 && fields[2] == "8:1" {
					require.NotEmpty(t, d.Mounts, "a disk that is mounted must not look free")
				}
			}
		}
	})
}

func FuzzPackageOutput(f *testing.F) {
	f.Add("installed mawk awk, b (= 1.0)\nconfig-files gone old\ntriggers-pending c\n")
	f.Add("E: Unable to locate package x\nError: \n- nothing provides y\n a : Depends: b")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		require.Empty(t, readInstalled(strings.Lines(text)).lacking(words))
		var setUp string
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "installed ") || strings.HasPrefix(line, "triggers-") {
				setUp += line
			}
			for _, manager := range []packageManager{apt{}, dnf{}} {
				complaint, _ := manager.complaint(line)
				require.True(t, strings.HasSuffix(line, complaint), "a complaint is in the manager's own words")
			}
		}
		has := readDpkgList(text)
		require.Equal(t, readDpkgList(setUp), has, "a package that is not set up provides nothing")
		for name := range has.names {
			require.True(t, has.provided[name] && slices.Contains(words, name), name)
		}
	})
}

func FuzzImageAccounts(f *testing.F) {
	f.Add("root:x:0:0::/root:/bin/sh\nweb:x:101:102:::\n", "web:x:102:\nssl:x:7:a,web\n", "web")
	f.Add("web:x:4294967295:0::/:\nweb:x:1:-1::/:\n", "g:x:4294967296:web", "web")
	f.Fuzz(func(t *testing.T, passwd, group, name string) {
		folder := t.TempDir()
		putFile(t, folder+"/passwd", passwd)
		putFile(t, folder+"/group", group)
		r, found := readImageAccounts(folder).findUser(name)
		if !found {
			return
		}
		require.NotEmpty(t, r.Home)
		for _, id := range append(r.Groups, r.UID, r.GID) {
			require.True(t, id >= 0 && id>>31 == 0, id)
			// A number that does not parse must not become root's.
			require.Regexp(t, fmt.Sprintf(`:0*%d:`, id), passwd+"\n"+group)
		}
	})
}

func FuzzHealthAnswer(f *testing.F) {
	f.Add("HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 503 Busy\r\nContent-Length: 9\r\n\r\n")
	f.Add("HTTP/1.1 200 OK\r\nA: ", "b")
	f.Fuzz(func(t *testing.T, start, repeated string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1/", nil)
		require.NoError(t, err)
		answer := strings.NewReader(start + strings.Repeat(repeated, 2*maxCheckHeader/(len(repeated)+1)))
		status, text, err := readStatus(struct {
			io.Reader
			io.Writer
		}{answer, new(bytes.Buffer)}, request)
		require.LessOrEqual(t, answer.Size()-int64(answer.Len()), int64(maxCheckHeader), "a daemon cannot keep the check reading")
		if err == nil {
			require.True(t, status >= http.StatusOK && strings.HasPrefix(text, fmt.Sprint(status)), text)
		}
	})
}
