package simhost

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

// maxCaught is how many signals can wait for their traps.
const maxCaught = 16

// builtinTools run in the shell's own process.
var builtinTools = []string{"[", "echo", "false", "kill", "printf", "test", "true"}

func (s *shell) simpleCommand(command *syntax.CallExpr, isLast bool) {
	s.substituted = 0
	args := s.fields(command.Args)
	for _, assignment := range command.Assigns {
		name, value := assignment.Name.Value, s.expand(expand.Literal, assignment.Value)
		if len(args) == 0 {
			s.assign(name, value)
			continue
		}
		defer func(before expand.Variable) { s.variables[name] = before }(s.variables[name])
		s.export(name + "=" + value)
	}
	switch {
	case !s.going():
	case len(args) == 0:
		s.setStatus(s.substituted)
	default:
		s.setStatus(s.run(args, isLast))
	}
}

func (s *shell) run(args []string, isLast bool) (status int) {
	if body := s.functions[args[0]]; body != nil {
		return s.callFunction(body, args[1:])
	}
	if status, isBuiltin := s.builtin(args[0], args[1:]); isBuiltin {
		return status
	}
	call := s.Call
	call.Args = args
	if slices.Contains(builtinTools, args[0]) {
		return tool(args[0])(&call)
	}
	if isLast && s.actions == nil {
		return s.replaceWith(args)
	}
	call.Env = s.environment()
	return s.await(s.fork(execute, call))
}

func (s *shell) callFunction(body *syntax.Stmt, args []string) (status int) {
	before := s.Args
	s.Args = append([]string{before[0]}, args...)
	s.list(body)
	s.Args = before
	if s.leaving == "return" {
		s.leaving = ""
	}
	return s.status
}

func (s *shell) replaceWith(args []string) (status int) {
	call := s.Call
	call.Args, call.Env = args, s.environment()
	s.leaving, s.actions = "exit", nil
	return execute(&call)
}

func (s *shell) builtin(name string, args []string) (status int, isBuiltin bool) {
	var err error
	switch {
	case name == ":":
	case name == "." && len(args) == 1:
		s.source(args[0])
		status = s.status
	case name == "exec" && len(args) > 0:
		status = s.replaceWith(args)
	case name == "break" && len(args) == 0, name == "continue" && len(args) == 0:
		s.leaving = name
	case name == "exit", name == "return":
		s.leaving, status = name, s.status
		if len(args) > 0 {
			status, err = strconv.Atoi(args[0])
		}
	case name == "export":
		for _, pair := range args {
			s.export(pair)
		}
	case name == "set" && slices.Equal(args, []string{"-e"}):
		s.exitsOnError = true
	case name == "cd" && len(args) > 0:
		err = s.changeDir(args)
	case name == "pwd":
		fmt.Fprintln(s.Stdout, s.Dir)
	case name == "read":
		err = s.read(args)
	case name == "trap" && len(args) > 1:
		err = s.trap(args[0], args[1:])
	case name == "wait":
		status = s.wait(args)
	default:
		return 0, false
	}
	if err != nil {
		status = s.complain(name, err)
	}
	return status, true
}

func (s *shell) changeDir(args []string) error {
	folder := s.Path(args[len(args)-1])
	info, err := s.Machine.Files.Stat(folder)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return pathError(folder, syscall.ENOTDIR)
	}
	realPath := s.Machine.Files.realPath(folder)
	if s.Dir = folder; args[0] == "-P" {
		s.Dir = realPath
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dir = realPath
	return nil
}

// read takes one byte at a time, so that the next command gets the rest.
func (s *shell) read(args []string) error {
	options, names, err := parseOptions(args, "r")
	if err != nil {
		return err
	}
	var line strings.Builder
	var next [1]byte
	for s.Stdin != nil {
		if _, err := io.ReadFull(s.Stdin, next[:]); err != nil || next[0] == '\n' {
			break
		}
		line.WriteByte(next[0])
	}
	values := expand.ReadFields(s.expansion(), line.String(), len(names), options.has('r'))
	values = append(values, make([]string, len(names))...)
	for i, name := range names {
		s.assign(name, values[i])
	}
	return errorUnless(next[0] == '\n')
}

func (s *shell) trap(action string, signals []string) error {
	if s.actions == nil {
		s.actions, s.caught = map[string]string{}, make(chan string, maxCaught)
	}
	for _, signal := range signals {
		switch {
		case signal != "EXIT" && signalNumber(signal) == 0:
			return errors.New(signal + ": bad trap")
		case action == "-":
			delete(s.actions, signal)
			s.untrap(signal)
		case action == "":
			delete(s.actions, signal)
			s.Trap(nil, signal)
		default:
			s.actions[signal] = action
			s.Trap(s.caught, signal)
		}
	}
	return nil
}

// wait is cut short by a signal that has a trap. With no pids it waits for all.
func (s *shell) wait(pids []string) (status int) {
	for _, child := range slices.Clone(s.background) {
		if len(pids) > 0 && !slices.Contains(pids, strconv.Itoa(child.PID)) {
			continue
		}
		select {
		case <-child.ended:
		case <-s.Killed():
			return 1
		case signal := <-s.caught:
			s.status = hostrules.SignalStatus + signalNumber(signal)
			s.runTrap(signal)
			return s.status
		}
		s.background = slices.DeleteFunc(s.background, func(other *Process) bool { return other == child })
		if len(pids) > 0 {
			status = child.exit.shellStatus()
		}
	}
	return status
}
