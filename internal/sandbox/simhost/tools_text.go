package simhost

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// input returns the files one after the other, or with none, all of the standard input.
func (c *Call) input(files []string) (text []byte, err error) {
	if len(files) == 0 && c.Stdin != nil {
		return io.ReadAll(c.Stdin)
	}
	err = forEach(files, func(file string) error {
		data, err := c.Machine.Files.ReadFile(c.Path(file))
		text = append(text, data...)
		return err
	})
	return text, err
}

func catTool(c *Call, _ options, operands []string) error {
	text, readErr := c.input(operands)
	_, err := c.Stdout.Write(text)
	return cmp.Or(readErr, err)
}

func wcTool(c *Call, options options, operands []string) error {
	if !options.has('l') || len(operands) > 0 {
		return errOperands
	}
	text, err := c.input(nil)
	fmt.Fprintln(c.Stdout, bytes.Count(text, []byte("\n")))
	return err
}

// grepTool takes its pattern in Go's syntax.
func grepTool(c *Call, options options, operands []string) error {
	expression := operands[0]
	if options.has('F') {
		expression = regexp.QuoteMeta(expression)
	}
	if options.has('x') {
		expression = "^(?:" + expression + ")$"
	}
	wanted, err := regexp.Compile(expression)
	if err != nil {
		return err
	}
	text, err := c.input(operands[1:])
	if options.has('s') && errors.Is(err, fs.ErrNotExist) {
		err = errFalse
	}
	found := false
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		matches := wanted.Match(line)
		found = found || matches
		if matches && !options.has('q') {
			fmt.Fprintf(c.Stdout, "%s\n", line)
		}
	}
	return cmp.Or(err, errorUnless(found))
}

func echoTool(c *Call, _ options, operands []string) error {
	_, err := io.WriteString(c.Stdout, strings.Join(operands, " ")+"\n")
	return err
}

func seqTool(c *Call, _ options, operands []string) error {
	last, err := strconv.Atoi(operands[0])
	if err != nil || len(operands) > 1 {
		return errOperands
	}
	for i := range last {
		fmt.Fprintln(c.Stdout, i+1)
	}
	return nil
}

var conversion = regexp.MustCompile(`%(0?)(\d*)(.)`)

// printfTool knows %s and %d with a width. It pads by itself, since package fmt takes no width above a million.
func printfTool(c *Call, _ options, operands []string) error {
	format, _, err := expand.Format(new(expand.Config), operands[0], nil)
	values := operands[1:]
	convert := func(found string) string {
		parts := conversion.FindStringSubmatch(found)
		padding, verb, value := cmp.Or(parts[1], " "), parts[3], ""
		width, _ := strconv.Atoi(parts[2]) // it may have none
		switch {
		case verb == "%":
			return verb
		case verb != "s" && verb != "d":
			err = errors.New(found + " is not simulated")
		case len(values) > 0:
			value, values = values[0], values[1:]
		}
		return strings.Repeat(padding, max(width-len(value), 0)) + value
	}
	for {
		before := len(values)
		_, writeErr := io.WriteString(c.Stdout, conversion.ReplaceAllStringFunc(format, convert))
		if len(values) == 0 || len(values) == before {
			return cmp.Or(err, writeErr)
		}
	}
}

func bracketTool(c *Call, options options, operands []string) error {
	if last := len(operands) - 1; operands[last] == "]" {
		return testTool(c, options, operands[:last])
	}
	return errOperands
}

func testTool(c *Call, _ options, operands []string) error {
	holds, err := c.test(operands)
	return cmp.Or(err, errorUnless(holds))
}

// comparisons has the outcomes of cmp.Compare for which each holds.
var comparisons = map[string][]int{"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1}}

func (c *Call) test(words []string) (holds bool, err error) {
	switch {
	case len(words) < 2:
		return len(words) == 1 && words[0] != "", nil
	case len(words) == 3 && (words[1] == "=" || words[1] == "!="):
		return (words[0] == words[2]) == (words[1] == "="), nil
	case len(words) == 3 && comparisons[words[1]] != nil:
		left, leftErr := strconv.Atoi(words[0])
		right, rightErr := strconv.Atoi(words[2])
		return slices.Contains(comparisons[words[1]], cmp.Compare(left, right)), cmp.Or(leftErr, rightErr)
	case words[0] == "!":
		holds, err = c.test(words[1:])
		return !holds, err
	case len(words) == 2:
		return c.testOne(words[0], words[1])
	}
	return false, errOperands
}

func (c *Call) testOne(operator, operand string) (holds bool, err error) {
	if operator == "-n" || operator == "-z" {
		return (operand == "") == (operator == "-z"), nil
	}
	info, err := c.Machine.Files.Stat(c.Path(operand))
	exists := err == nil && operand != ""
	switch operator {
	case "-e":
		return exists, nil
	case "-d":
		return exists && info.IsDir(), nil
	case "-f":
		return exists && info.Mode().IsRegular(), nil
	case "-s":
		return exists && info.Size() > 0, nil
	}
	return false, errOperands
}
