package simhost

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

// program finds one that is installed, or a script by its path from dir. It returns nil if there is none.
func (m *Machine) program(dir, name string) Program {
	if strings.Contains(name, "/") {
		if info, err := m.Files.Stat(resolve(dir, name)); err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			return script
		}
		if !path.IsAbs(name) {
			return nil
		}
	}
	if installed := m.cfg.Programs[path.Base(name)]; installed != nil {
		return installed
	}
	return tool(path.Base(name))
}

// execute has the program that the arguments name take over the process.
func execute(c *Call) int {
	program := c.Machine.program(c.Dir, c.Args[0])
	switch {
	case c.alive.Err() != nil:
		return 1
	case program == nil:
		fmt.Fprintf(c.Stderr, "sh: %s: not found\n", c.Args[0])
		return hostrules.StatusNotFound
	}
	return c.exec(program)
}

// script runs a file as shell, whatever its first line says.
func script(c *Call) int {
	c.Args = append([]string{"sh"}, c.Args...)
	return c.exec(sh)
}

// setsid changes nothing, since a new session does not take a process out of its group.
func setsid(c *Call) int {
	if c.Args = c.Args[1:]; len(c.Args) == 0 {
		return c.complain("setsid", errOperands)
	}
	return execute(c)
}

// utility is a tool that takes the options which letters has, written as for getopt. With no letters, all arguments are operands.
type utility struct {
	letters     string
	minOperands int
	run         func(c *Call, options options, operands []string) error
}

var utilities = map[string]utility{
	"[":        {"", 1, bracketTool},
	"cat":      {"u", 0, catTool},
	"chmod":    {"", 2, chmodTool},
	"echo":     {"", 0, echoTool},
	"false":    {"", 0, func(*Call, options, []string) error { return errFalse }},
	"find":     {"", 1, findTool},
	"grep":     {"Fqsx", 1, grepTool},
	"kill":     {"", 1, killTool},
	"ln":       {"s", 2, lnTool},
	"ls":       {"1", 0, lsTool},
	"mkdir":    {"p", 1, mkdirTool},
	"mktemp":   {"d", 0, mktempTool},
	"mv":       {"f", 2, mvTool},
	"printf":   {"", 1, printfTool},
	"readlink": {"", 1, readlinkTool},
	"rm":       {"fr", 1, rmTool},
	"seq":      {"", 1, seqTool},
	"sleep":    {"", 1, sleepTool},
	"stat":     {"c:", 1, statTool},
	"test":     {"", 0, testTool},
	"true":     {"", 0, func(*Call, options, []string) error { return nil }},
	"wc":       {"l", 0, wcTool},
}

// tool returns nil unless every machine has the program.
func tool(name string) Program {
	switch name {
	case "sh":
		return sh
	case "setsid":
		return setsid
	}
	if found, exists := utilities[name]; exists {
		return found.program
	}
	return nil
}

var (
	// errFalse is a failure with no message.
	errFalse    = errors.New("false")
	errOperands = errors.New("these operands are wrong, or are not simulated")
)

func errorUnless(success bool) error {
	if success {
		return nil
	}
	return errFalse
}

func (u utility) program(c *Call) int {
	options, operands, err := parseOptions(c.Args[1:], u.letters)
	switch {
	case err != nil:
	case len(operands) < u.minOperands:
		err = errOperands
	default:
		err = u.run(c, options, operands)
	}
	return c.complain(c.Args[0], err)
}

// complain prints an error as the C library words it, and returns the exit status for it.
func (c *Call) complain(who string, err error) (status int) {
	if failure, isOfFile := errors.AsType[*fs.PathError](err); isOfFile {
		cause := failure.Err.Error()
		fmt.Fprintf(c.Stderr, "%s: %s: %s%s\n", who, failure.Path, strings.ToUpper(cause[:1]), cause[1:])
	} else if err != nil && !errors.Is(err, errFalse) {
		fmt.Fprintf(c.Stderr, "%s: %v\n", who, err)
	}
	return statusOf(err == nil)
}

// options has the value of each letter that is given.
type options map[rune]string

func (o options) has(letter rune) bool {
	_, given := o[letter]
	return given
}

func parseOptions(args []string, letters string) (given options, operands []string, err error) {
	given = options{}
	for letters != "" && len(args) > 0 && strings.HasPrefix(args[0], "-") {
		cluster := args[0][1:]
		args = args[1:]
		for _, letter := range cluster {
			switch {
			case !strings.ContainsRune(letters, letter):
				return nil, nil, fmt.Errorf("-%c is not simulated", letter)
			case strings.Contains(letters, string(letter)+":") && len(args) > 0:
				given[letter], args = args[0], args[1:]
			default:
				given[letter] = ""
			}
		}
	}
	return given, args, nil
}

// forEach goes on after a failure, and returns the first.
func forEach(operands []string, work func(operand string) error) (first error) {
	for _, operand := range operands {
		if err := work(operand); first == nil {
			first = err
		}
	}
	return first
}

func sleepTool(c *Call, _ options, operands []string) error {
	length, err := time.ParseDuration(operands[0] + "s")
	c.Sleep(length)
	return err
}

func killTool(c *Call, _ options, operands []string) error {
	signal := "TERM"
	if name, isSignal := strings.CutPrefix(operands[0], "-"); isSignal {
		signal, operands = name, operands[1:]
	}
	if signalNumber(signal) == 0 {
		return errOperands
	}
	return forEach(operands, func(operand string) error {
		if pid, _ := strconv.Atoi(operand); !c.Machine.Kill(pid, signal) {
			return errors.New(operand + ": No such process")
		}
		return nil
	})
}
