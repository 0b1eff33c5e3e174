package sshexec

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// A reply comes through whatever a profile prints around it, and one that is cut short never counts as whole.
func FuzzUnframe(f *testing.F) {
	f.Add("motd\n", "a\nb", "oops\n", "logout\n", uint8(127), uint(3))
	f.Add("orchd-", "", "\xff", "0\n", uint8(0), uint(0))
	f.Fuzz(func(t *testing.T, before, stdout, stderr, after string, status uint8, cut uint) {
		const marker = "orchd-RANDOM"
		if strings.Contains(before+stdout+stderr, marker) {
			return
		}
		framed := fmt.Sprintf("%s%s\n%s%s %d\n", before, marker, stdout, marker, status)
		reply, complete := unframe(marker, framed+after, before+marker+"\n"+stderr)
		require.True(t, complete)
		require.Equal(t, Reply{Stdout: stdout, Stderr: stderr, Status: int(status)}, reply)
		_, complete = unframe(marker, framed[:cut%uint(len(framed))], "")
		require.False(t, complete)
		line := LastLine(stderr)
		require.True(t, len(line) <= 500 && utf8.ValidString(line) && !strings.Contains(line, "\n"), line)
	})
}
