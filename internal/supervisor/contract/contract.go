// Package contract is the one test that every supervisor has to pass. It goes through orchctl, and checks on the host.
package contract

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// idle is shell that waits, and runs its traps at once after a signal. Its child ignores INT, and so has to end soon by itself.
const idle = "while :; do sleep 1 & wait; done"

// Rig is an enrolled host.
type Rig struct {
	clitest.Ctl
	Host string
	// Sh runs a script on it.
	Sh func(script string) clitest.Result
}

// subject is the service of one case, which has one daemon.
type subject struct {
	Rig
	t *testing.T
	// name is the service's, and root is orchd's folder on the host.
	name, root string
}

var cases = map[string]func(*subject){
	"text":      textArrivesByteForByte,
	"crash":     aDeadDaemonIsStartedAgain,
	"crashloop": aCrashLoopFailsWithItsLog,
	"missing":   whatIsMissingIsNamed,
	"stop":      theStopSignalIsSent,
	"kill":      aDaemonThatIgnoresItIsKilledWithItsChildren,
	"slow":      aSlowStopHoldsUpNothingElse,
	"onchange":  filesReloadOrRestartAsTheySay,
	"logs":      logsAreFollowedAndMasked,
	"artifacts": artifactsArriveAndOldFilesGo,
	"health":    aHealthCommandDecidesReadiness,
	"drift":     driftIsRepaired,
	"folders":   deletedFoldersAreMadeAgain,
	"lost":      aMemberWaitsForItsData,
	"link":      aLinkInPlaceOfTheDataIsNotFollowed,
	"occupied":  filesThatWereThereBeforeAreAskedAbout,
	"reason":    aReasonQuotesOnlyTheProcessThatDied,
	"tail":      aLongLogGivesTheTailThatFits,
	"stale":     aCheckHasTheEnvironmentOfItsProcess,
	"data":      dataOutlivesTheDaemon,
	"detached":  aDetachedChildEndsWithItsDaemon,
	"hung":      aHungCheckHarmsOnlyItsDaemon,
	"usage":     startsAndUsageAreShown,
}

// Run runs all the cases at once.
func Run(t *testing.T, rig Rig) {
	root := clitest.JSON[apiv1.Host](t, rig.Ctl, "host", "show", rig.Host).Dir
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := &subject{Rig: rig, t: t, name: name + "-" + rig.Host, root: root}
				t.Cleanup(func() { s.Run("service", "rm", s.name, "--purge", "--yes") })
				run(s)
			})
		})
	}
	running.Wait()
	assert.Empty(t, rig.Sh("cd "+shellescape.Quote(root)+"; find daemons data owners run -mindepth 1").OK(t), "nothing is left")
}

// quoted is text as YAML reads it.
func quoted(text string) string {
	data, _ := json.Marshal(text) // a string always has a form in JSON
	return string(data)
}

// spec takes the lines of the service's spec, in which SECRET stands for its secret.
func (s *subject) spec(lines ...string) string {
	text := fmt.Sprintf("service_type: %s\nplacement: %s\nupdate: {auto_rollback: false}\nspec:\n  %s\n", s.name, s.Host, strings.Join(lines, "\n  "))
	return strings.ReplaceAll(text, "SECRET", "{{secret `"+s.name+"`}}")
}

func (s *subject) apply(lines ...string) clitest.Result { return s.Apply(s.spec(lines...)) }

func shell(script string) string { return "command: [sh, -c, " + quoted(script) + "]" }

func (s *subject) setSecret(value string) { s.Pipe(value, "secret", "set", s.name).OK(s.t) }

func (s *subject) daemon(t require.TestingT) apiv1.Daemon {
	daemons := s.Daemons(t, s.name)
	require.Len(t, daemons, 1)
	return daemons[0]
}

func (s *subject) pid() string        { return fmt.Sprint(s.daemon(s.t).PID) }
func (s *subject) daemonName() string { return s.name + "." + s.Host + ".0" }
func (s *subject) dir() string        { return path.Join(s.root, "daemons", s.daemonName()) }
func (s *subject) data() string       { return path.Join(s.root, "data", s.name+".0") }

// in runs a script in a folder on the host.
func (s *subject) in(t require.TestingT, dir, script string) string {
	return s.Sh("cd " + shellescape.Quote(dir) + "\n" + script).OK(t)
}

// awaitNewProcess returns the daemon once it is ready with another pid.
func (s *subject) awaitNewProcess(old apiv1.Daemon) (d apiv1.Daemon) {
	clitest.Eventually(s.t, func(c *assert.CollectT) {
		d = s.daemon(c)
		assert.True(c, d.State == "Running" && d.PID != old.PID, "%+v", d)
	})
	return d
}
