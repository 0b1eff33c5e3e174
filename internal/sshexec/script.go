package sshexec

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// Script is POSIX shell that runs with no standard input.
type Script struct {
	// Functions is fixed source that Body calls into.
	Functions string
	// Body is made of Calls, so that data never becomes code.
	Body    string
	Timeout time.Duration
}

// Reply is what a script printed, and its exit status.
type Reply struct {
	Stdout string
	Stderr string
	Status int
}

// Call is one line of shell that passes each argument to the function as it is.
func Call(function string, args ...string) string {
	return shellescape.QuoteCommand(append([]string{function}, args...)) + "\n"
}

// frame wraps the script so that it does nothing unless all of it arrives, and
// so that its output can be told from what a login profile prints. A last line
// that is cut short is a syntax error.
func (s Script) frame(marker string) string {
	return fmt.Sprintf(`orchd_script() {
:
%s
%s
}
{ printf '%%s\n' %[3]s; printf '%%s\n' %[3]s >&2; (orchd_script) </dev/null; orchd_status=$?; printf '%%s %%s\n' %[3]s "$orchd_status"; }
`, s.Functions, s.Body, marker)
}

func unframe(marker, stdout, stderr string) (reply Reply, complete bool) {
	_, stdout, _ = strings.Cut(stdout, marker+"\n")
	_, reply.Stderr, _ = strings.Cut(stderr, marker+"\n")
	reply.Stdout, stdout, _ = strings.Cut(stdout, marker+" ")
	status, _, complete := strings.Cut(stdout, "\n")
	var err error
	reply.Status, err = strconv.Atoi(status)
	return reply, complete && err == nil
}

// LastLine is the last line of text that is not blank, which is where programs say what went wrong.
func LastLine(text string) string {
	const limit = 500
	text = strings.TrimSpace(text)
	line := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
	return strings.ToValidUTF8(line[:min(len(line), limit)], "?")
}
