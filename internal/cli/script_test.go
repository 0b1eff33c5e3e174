package cli_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/orchd/orchd/internal/cli"
	"github.com/orchd/orchd/internal/dev"
	"github.com/orchd/orchd/internal/helper/builds/buildstest"
)

const (
	// patience only keeps a failing script from hanging.
	patience     = 2 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// TestScripts runs each file of testdata/script, in parallel. docs/testing.md lists the commands that a script may use.
// orchctl runs inside this process, which is much cheaper than starting a program that has the race detector.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                "testdata/script",
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			// Without these, orchctl would find the ~/.ssh and the cluster of whoever runs the tests.
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ORCHCTL_CONFIG", env.WorkDir+"/no-cluster.yaml")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sandbox":    positive(cmdSandbox),
			"orchctl":    positive(cmdOrchctl),
			"exits":      positive(cmdExits),
			"eventually": positive(cmdEventually),
			"capture":    positive(cmdCapture),
		},
	})
}

// positive refuses "!" before a command, since "fails somehow" would hide a wrong exit code.
func positive(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command takes no !; use: exits CODE orchctl ARG...")
		}
		run(ts, args)
	}
}

// cmdSandbox starts a server and its hosts in $SANDBOX, and points orchctl at them until the script ends.
func cmdSandbox(ts *testscript.TestScript, args []string) {
	if len(args) != 1 {
		ts.Fatalf("usage: sandbox HOSTS")
	}
	hosts, err := strconv.Atoi(args[0])
	ts.Check(err)

	// The name needs quoting, so every script also checks that orchd quotes its paths.
	dir := ts.Getenv("WORK") + "/it's a $dir"
	fleet, err := dev.Start(context.Background(), dev.Config{Dir: dir, Hosts: hosts, Racks: 3, Helpers: buildstest.Source, Log: slog.New(slog.DiscardHandler)})
	ts.Check(err)
	ts.Defer(func() { ts.Check(fleet.Close()) })
	ts.Setenv("SANDBOX", dir)
	ts.Setenv("ORCHCTL_CONFIG", fleet.Config())
}

// cmdOrchctl runs a command that has to succeed.
func cmdOrchctl(ts *testscript.TestScript, args []string) {
	expectExit(ts, 0, args)
}

// cmdExits runs a command that has to end with the given exit code.
func cmdExits(ts *testscript.TestScript, args []string) {
	if len(args) < 2 || args[1] != "orchctl" {
		ts.Fatalf("usage: exits CODE orchctl ARG...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	expectExit(ts, want, args[2:])
}

// cmdEventually repeats a command until its standard output matches a pattern.
func cmdEventually(ts *testscript.TestScript, args []string) {
	if len(args) < 2 || args[1] != "orchctl" {
		ts.Fatalf("usage: eventually PATTERN orchctl ARG...")
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)

	deadline := time.Now().Add(patience)
	for {
		var stdout, stderr bytes.Buffer
		runOrchctl(ts, args[2:], &stdout, &stderr)
		if pattern.Match(stdout.Bytes()) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %#q; the last output was:\n%s%s", args[0], &stdout, &stderr)
		}
		time.Sleep(pollInterval)
	}
}

// cmdCapture sets a variable to what the pattern's one group matches in the last standard output.
func cmdCapture(ts *testscript.TestScript, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: capture VARIABLE PATTERN")
	}
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	match := pattern.FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) != 2 {
		ts.Fatalf("no match with one group for %#q in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func expectExit(ts *testscript.TestScript, want int, args []string) {
	if code := runOrchctl(ts, args, ts.Stdout(), ts.Stderr()); code != want {
		ts.Fatalf("orchctl exited with %d, want %d", code, want)
	}
}

// runOrchctl returns the exit code. The arguments may end in "< FILE", which pipes a file in,
// or in "<tty TEXT", which is a line that a person types at a terminal.
func runOrchctl(ts *testscript.TestScript, args []string, stdout, stderr io.Writer) int {
	env := cli.Env{Stdin: strings.NewReader(""), Stdout: stdout, Stderr: stderr, Getenv: ts.Getenv}
	if redirect := len(args) - 2; redirect >= 0 {
		switch source := args[redirect+1]; args[redirect] {
		case "<":
			env.Stdin = strings.NewReader(ts.ReadFile(source))
			args = args[:redirect]
		case "<tty":
			env.Stdin = strings.NewReader(source + "\n")
			env.Terminal = true
			args = args[:redirect]
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return cli.Main(ctx, args, env)
}
