package crashlog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCauseIsFoundAboveWhatFollowsIt(t *testing.T) {
	for name, c := range map[string]struct{ before, cause, after string }{
		"nothing":     {},
		"plain":       {before: "starting\n", cause: "bye", after: "\n\n"},
		"Go":          {cause: "panic: assignment to entry in nil map", after: "\n\ngoroutine 1 [running]:" + strings.Repeat("\nmain.(*server).run(0xc000, {0x1, 0x2})\n\t/src/main.go:9 +0x1d", 60) + "\nexit status 2"},
		"Java":        {cause: `Exception in thread "main" java.net.BindException: Address already in use`, after: strings.Repeat("\n\tat sun.nio.ch.Net.bind(Net.java:555)", 40) + "\n\t... 3 more"},
		"Python":      {before: "Traceback (most recent call last):\n  File \"a.py\", line 1\n    raise KeyError(name)\n", cause: "KeyError: 'port'"},
		"Rust":        {before: "Error: cannot listen\n\nCaused by:\n    ", cause: "Address already in use (os error 98)", after: "\n\nstack backtrace:\n   0: main"},
		"Node":        {cause: "Error: config is missing", after: "\n    at main (/a.js:1:1) {\n  code: 1\n}\n\nNode.js v20.1.0"},
		"Ceph":        {cause: "2027-01-01 -1 Processor -- bind unable to bind to v2:192.0.2.1:6800: (98) Address already in use", after: "\n*** Caught signal (Aborted) **" + strings.Repeat("\n 7: (main()+0x1) [0x55]", 30)},
		"nginx":       {cause: "[emerg] bind() to 0.0.0.0:80 failed (98: Address already in use)", after: "\n[emerg] still could not bind()"},
		"a bad flag":  {cause: "flag provided but not defined: -lisen", after: "\nUsage of bin/web:\n  -listen string\n    \tan address"},
		"getopt":      {cause: "sleep: unrecognized option '--x'", after: "\nTry 'sleep --help' for more information.\n  \n"},
		"a farewell":  {cause: "FATAL: configuration file contains errors", after: "\nLOG: database system is shut down"},
		"a warning":   {before: "WARNING: extra.conf: No such file or directory\n", cause: "fatal: bad port"},
		"survived":    {before: "db: connection refused\n" + strings.Repeat("served a request\n", nearEnd), cause: "bye"},
		"only frames": {before: "  first\n  ", cause: "second"},
	} {
		lines := strings.Split(c.before+c.cause+c.after, "\n")
		assert.Equal(t, c.cause, Cause(lines), name)
		excerpt := Excerpt(lines, 10)
		assert.Len(t, excerpt, min(len(lines), 10), name)
		assert.Equal(t, c.cause, Cause(excerpt), "%s, from an excerpt", name)
		assert.Equal(t, lines[len(lines)-1], excerpt[len(excerpt)-1], name)
	}
}
