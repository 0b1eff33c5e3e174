package simhost

import (
	"bytes"
	"io"
	"maps"

	"mvdan.cc/sh/v3/syntax"
)

// pipe runs its sides one after the other, so that their order is always the same.
func (s *shell) pipe(from, to *syntax.Stmt) {
	printed, _ := s.capture(from)
	s.setStatus(s.await(s.subshell(bytes.NewReader(printed), s.Stdout, []*syntax.Stmt{to})))
}

// capture returns what a subshell prints.
func (s *shell) capture(statements ...*syntax.Stmt) (printed []byte, status int) {
	output := new(journal)
	status = s.await(s.subshell(s.Stdin, output, statements))
	return output.all(), status
}

// subshell runs the statements in a child, which starts with a copy of the shell's state.
func (s *shell) subshell(stdin io.Reader, stdout io.Writer, statements []*syntax.Stmt, ignored ...string) *Process {
	child := *s
	child.Stdin, child.Stdout = stdin, stdout
	child.variables, child.functions = maps.Clone(s.variables), maps.Clone(s.functions)
	child.background, child.actions, child.caught = nil, nil, nil
	return s.fork(func(c *Call) int {
		child.Process = c.Process
		if len(statements) == 1 && !statements[0].Background && child.going() {
			child.statement(statements[0], true)
		} else {
			child.list(statements...)
		}
		return child.finish()
	}, child.Call, ignored...)
}

func (s *shell) startInBackground(statement *syntax.Stmt) {
	detached := *statement
	detached.Background = false
	child := s.subshell(nil, s.Stdout, []*syntax.Stmt{&detached}, "INT", "QUIT")
	s.background, s.lastChild, s.status = append(s.background, child), child.PID, 0
}

// await returns a child's status. A trap has to wait as long.
func (s *shell) await(child *Process) int {
	select {
	case <-child.ended:
		return child.exit.shellStatus()
	case <-s.Killed():
		return 1
	}
}

func (s *shell) runTraps() {
	for s.going() && len(s.caught) > 0 {
		s.runTrap(<-s.caught)
	}
}

func (s *shell) runTrap(signal string) {
	status := s.status
	s.interpret(s.actions[signal])
	if s.going() {
		s.status = status
	}
}
