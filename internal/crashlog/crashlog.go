// Package crashlog finds the line in a program's last output that says why it ended. It does no I/O.
package crashlog

import (
	"regexp"
	"slices"
	"strings"
)

// Depth is how many lines are worth searching. A backtrace can have hundreds.
const Depth = 400

// nearEnd is how many of the last messages may hold the cause. An earlier error is one that the program has survived.
const nearEnd = 8

var (
	// framing is what runtimes print around a backtrace without indenting it.
	framing = regexp.MustCompile(`^(goroutine \d+ |created by |exit status \d+$|Traceback |stack backtrace:|note: |Node\.js v|Caused by:$|#\d+ |--- |\}$|\[signal |[\w./*()\[\]-]+\(.*\)$|r\w+ +0x)`)
	// systemError is the C library's wording, which every language passes on.
	systemError = regexp.MustCompile(`(?i)address already in use|cannot assign requested address|permission denied|operation not permitted|no such file or directory|` +
		`no space left on device|read-only file system|too many open files|cannot allocate memory|out of memory|connection refused|exec format error|EADDRINUSE`)
	failure = regexp.MustCompile(`(?i)\b(panic|panicked|fatal|emerg|alert|failed|cannot|unable|invalid|could not|not found|not defined|unrecognized)\b|(error|exception)\b`)
	// harmless marks a message of a level at which programs carry on.
	harmless = regexp.MustCompile(`\b(WARN(ING)?|DEBUG|HINT|[Ww]arning:)|\[(warn|debug)\]|level=(warn|debug)`)
)

// Cause returns the line that best says why the program ended, or "" if it printed nothing.
func Cause(lines []string) string {
	if i := find(lines); i >= 0 {
		return strings.TrimSpace(lines[i])
	}
	return ""
}

// Excerpt returns the last lines. If the cause is further up, it takes the place of the first two, with a mark for the gap.
func Excerpt(lines []string, count int) []string {
	start := max(len(lines)-count, 0)
	if cause := find(lines); cause >= 0 && cause < start {
		return slices.Concat([]string{lines[cause], "  [...]"}, lines[start+2:])
	}
	return lines[start:]
}

// find prefers, among the last messages, a system error to any other failure, and that to the very last. It returns -1 if every line is blank.
func find(lines []string) int {
	lastFailure, lastMessage, lastLine := -1, -1, -1
	messages := 0
	for i := len(lines) - 1; i >= 0 && messages < nearEnd; i-- {
		line := lines[i]
		if strings.TrimSpace(line) == "" {
			continue
		}
		lastLine = max(lastLine, i)
		isSerious := !harmless.MatchString(line)
		if isSerious && systemError.MatchString(line) {
			return i
		}
		if isFrame := line[0] == ' ' || line[0] == '\t' || framing.MatchString(line); isFrame {
			continue
		}
		messages++
		lastMessage = max(lastMessage, i)
		if isSerious && failure.MatchString(line) {
			lastFailure = max(lastFailure, i)
		}
	}
	switch {
	case lastFailure >= 0:
		return lastFailure
	// One indented line is no backtrace.
	case lastMessage >= 0 && lastLine-lastMessage > 1:
		return lastMessage
	}
	return lastLine
}
