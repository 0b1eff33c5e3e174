package sshexec

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAScriptThatEndsEarlyNeverCountsAsASuccess(t *testing.T) {
	const noReply = -1
	for _, shell := range []string{"sh", "bash"} {
		for body, want := range map[string][]int{
			"echo a": {0}, "(exit 3)": {3}, "exit 7": {7}, "exit 0": {1}, "kill -KILL $$": {noReply}, "kill -TERM $$; sleep 1": {noReply, 1, 143},
		} {
			cmd := exec.CommandContext(t.Context(), shell, "-s")
			cmd.Stdin = strings.NewReader(Script{Body: body, Returns: true}.frame("m"))
			out, _ := cmd.Output() // the frame says it all
			reply, complete := unframe("m", string(out), "")
			if !complete {
				reply.Status = noReply
			}
			assert.Contains(t, want, reply.Status, "%s: %s", shell, body)
		}
	}
}
