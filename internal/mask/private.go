package mask

import (
	"regexp"
	"slices"
	"strings"
)

// No mask knows every encoding. So when a message ends with the output of a daemon that was given a secret,
// a mark shows where that output starts. A caller with the viewer role gets the message only up to the mark.
const (
	privateMark = "[private output] "
	withheld    = "[output withheld from viewers]"
)

// privateInJSON finds the mark, and the rest of the JSON string that it is in.
var privateInJSON = regexp.MustCompile(regexp.QuoteMeta(privateMark) + `(?:[^"\\]|\\.)*`)

// Private marks output that is to end a message.
func Private(output string) string {
	if output == "" {
		return ""
	}
	return privateMark + output
}

// PrivateLines marks each line of a log.
func PrivateLines(log []string) []string {
	marked := []string{}
	for _, line := range log {
		marked = append(marked, Private(line))
	}
	return marked
}

// HasPrivate reports whether any line of a log is marked.
func HasPrivate(log []string) bool {
	return slices.ContainsFunc(log, func(line string) bool { return strings.HasPrefix(line, privateMark) })
}

// Unmarked reverses PrivateLines, for a reader who may see them.
func Unmarked(log []string) (plain []string) {
	for _, line := range log {
		plain = append(plain, strings.TrimPrefix(line, privateMark))
	}
	return plain
}

// Withhold takes the private output out of every string in a JSON text.
func Withhold(encoded []byte) []byte {
	return privateInJSON.ReplaceAllLiteral(encoded, []byte(withheld))
}
