package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// hangLimit is far above the real time that any seed takes, also on a busy machine.
const hangLimit = 10 * time.Minute

// roundEnv has the runtime start with one thread and no collector, as the program goes on.
var roundEnv = []string{"GOMAXPROCS=1", "GOGC=off"}

// Play runs the rounds of one seed. A panic or a hang of the program is an outcome too.
func Play(ctx context.Context, program string, seed uint64) Outcome {
	ctx, cancel := context.WithTimeout(ctx, hangLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	round := exec.CommandContext(ctx, program, "-seed", fmt.Sprint(seed))
	round.Env = roundEnv
	round.Stdout, round.Stderr = &stdout, &stderr
	round.Cancel = func() error { return round.Process.Signal(syscall.SIGQUIT) }
	var outcome Outcome
	err := round.Run()
	if err == nil {
		err = json.Unmarshal(stdout.Bytes(), &outcome)
	}
	if err != nil {
		lines := strings.Split(stderr.String(), "\n")
		return Outcome{Rule: "no panic or hang", Violation: err.Error(), History: lines[:min(len(lines), 60)]}
	}
	return outcome
}
