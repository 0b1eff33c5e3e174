package hostrules

import "bytes"

// maxLogLine is far above what the leader shows of a line, so that it can mask a secret before it cuts.
const maxLogLine = 8000

// CutLines shortens the lines that are too long for a report, and ends the last.
func CutLines(text []byte) (cut []byte) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		cut = append(append(cut, line[:min(len(line), maxLogLine)]...), '\n')
	}
	return cut
}

// AfterFirstLine drops a line that may have lost its start.
func AfterFirstLine(text []byte) []byte {
	_, rest, _ := bytes.Cut(text, []byte("\n"))
	return rest
}

// EndedLines drops a last line that has no end.
func EndedLines(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

// LastLines counts a last line that has no end as one.
func LastLines(text []byte, count int) []byte {
	start := len(text)
	for ; count > 0 && start > 0; count-- {
		start = len(EndedLines(text[:start-1]))
	}
	return text[start:]
}
