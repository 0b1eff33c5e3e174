package control

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

const (
	// maxCommand bounds a command or a script, in bytes.
	maxCommand = 64 << 10

	defaultExecParallel = 10
	maxExecParallel     = 100
	defaultExecTimeout  = 5 * time.Minute
	maxExecTimeout      = 24 * time.Hour
)

// ExecRequest is a command for some hosts, or with Daemon, for one daemon. The zero Parallel and Timeout stand for their defaults.
type ExecRequest struct {
	HostSelection
	Daemon   string
	Argv     []string
	Parallel int
	Timeout  time.Duration
}

// Execution is a command that is on the record, and has yet to run.
type Execution struct {
	Hosts    []string
	fleet    Fleet
	exec     hostapi.Exec
	parallel int
}

// ExecOutcome is how a command has ended on one host. With an error, it has not started or its end is not known.
type ExecOutcome struct {
	Host string
	hostapi.ExecResult
	Err error
}

// Exec checks a command and, unless this is a dry run, audits it. The caller runs it. A retry is refused, so it runs at most once.
func (c *Control) Exec(ctx context.Context, caller Caller, opts Options, req ExecRequest) (*Execution, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	execution := &Execution{
		fleet: c.fleet, parallel: cmp.Or(req.Parallel, defaultExecParallel),
		exec: hostapi.Exec{Daemon: req.Daemon, Argv: req.Argv, Limit: cmp.Or(req.Timeout, defaultExecTimeout)},
	}
	shown := c.showCommand(req.Argv)
	result, err := c.change(ctx, caller, opts, func(tx *transaction) (err error) {
		tx.acts = true
		execution.Hosts, err = tx.recordExec(req, shown)
		return err
	})
	return execution, cmp.Or(err, checkOutcomeKnown(result))
}

func (r ExecRequest) check() error {
	switch line := strings.Join(r.Argv, " "); {
	case len(r.Argv) == 0 || r.Argv[0] == "":
		return invalidf("there is no command")
	case r.Parallel < 0 || r.Parallel > maxExecParallel:
		return invalidf("--parallel is %d, not 1 to %d", r.Parallel, maxExecParallel)
	case r.Timeout < 0 || r.Timeout > maxExecTimeout:
		return invalidf("--timeout is %v, not above 0 and at most %v", r.Timeout, maxExecTimeout)
	default:
		return checkCommandText(line)
	}
}

func checkCommandText(text string) error {
	switch {
	case len(text) > maxCommand:
		return invalidf("the command is over the limit of %d KiB", maxCommand>>10)
	case strings.ContainsRune(text, 0):
		return invalidf("the command has a NUL byte")
	}
	return nil
}

// showCommand masks the arguments before it quotes them, which would change a secret's spelling.
func (c *Control) showCommand(argv []string) string {
	return abridgeCommand(shellescape.QuoteCommand(mapSlice(argv, c.cfg.Vault.Mask)))
}

// abridgeCommand keeps an event to a size that people can read.
func abridgeCommand(text string) string {
	const shown = 800
	if len(text) <= shown {
		return text
	}
	return strings.ToValidUTF8(text[:shown], "") + "..."
}

func (tx *transaction) recordExec(req ExecRequest, shown string) (hosts []string, err error) {
	if req.Daemon != "" {
		d, err := FindDaemon(*tx.State, req.Daemon)
		if err != nil {
			return nil, err
		}
		if seen := tx.facts.Daemon(d); !seen.Present {
			return nil, conflictf("%s is not on a host that can be worked on: %s", d.Name, seen.Reason)
		}
		tx.subject = d.Name
		tx.record(store.DaemonEvent(d, "CommandRun", shown))
		return []string{d.Host}, nil
	}
	selected, err := req.resolve(*tx.State)
	if err != nil {
		return nil, err
	}
	const namedHosts = 50
	hosts = mapSlice(selected, inventory.Host.Key)
	tx.subject = words.Abridge(hosts, namedHosts)
	event := store.Event{Type: "CommandRun", Message: shown + " on " + words.Abridge(hosts, namesInQuestion)}
	if len(hosts) == 1 {
		event.Host, event.Message = hosts[0], shown
	}
	tx.record(event)
	return hosts, nil
}

// Run calls report as each host ends, one call at a time. Once ctx has ended, it begins on no more.
func (e *Execution) Run(ctx context.Context, report func(ExecOutcome)) {
	var reporting sync.Mutex
	var group errgroup.Group
	group.SetLimit(e.parallel)
	for _, host := range e.Hosts {
		group.Go(func() error {
			if ctx.Err() == nil {
				result, err := e.fleet.Exec(ctx, host, e.exec)
				if result.TimedOut {
					err = fmt.Errorf("it was ended after %v", e.exec.Limit)
				}
				reporting.Lock()
				defer reporting.Unlock()
				report(ExecOutcome{Host: host, ExecResult: result, Err: err})
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
}
