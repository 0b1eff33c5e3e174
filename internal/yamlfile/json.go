package yamlfile

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

var (
	stringOrComment = regexp.MustCompile(jsonString.String() + `|//.*|/\*(?s:.*?)\*/`)
	jsonStart       = regexp.MustCompile(`^\s*[{\[/]`)
)

// lineOfJSONComment returns the line of the first comment in a text that would be JSON without its comments, or 0.
// YAML would take such a comment for part of a key or value.
func lineOfJSONComment(text string) (line int) {
	if !jsonStart.MatchString(text) || json.Valid([]byte(text)) {
		return 0
	}
	var bare strings.Builder
	end := 0
	for _, at := range stringOrComment.FindAllStringIndex(text, -1) {
		if text[at[0]] == '"' {
			continue
		}
		if line == 0 {
			line = 1 + strings.Count(text[:at[0]], "\n")
		}
		bare.WriteString(text[end:at[0]])
		end = at[1]
	}
	if !json.Valid([]byte(bare.String() + text[end:])) {
		return 0
	}
	return line
}

// jsonAsYAML rewrites valid JSON, line for line, so that YAML reads the same values.
// JSON has escapes that YAML lacks, and leaves characters raw that YAML refuses or takes for line ends.
func jsonAsYAML(text string) string {
	text = jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		var value string
		_ = json.Unmarshal([]byte(quoted), &value) // the text is valid
		return strconv.QuoteToASCII(value)
	})
	return withDocumentStart(strings.ReplaceAll(text, "\t", " "))
}

// withDocumentStart puts "---" on the line where the value starts. Without that, the value
// could be a key, and the parser would hold all of its tokens in memory to find out.
func withDocumentStart(text string) string {
	value := strings.TrimLeft(text, " \r\n")
	emptyLines := strings.TrimRight(text[:len(text)-len(value)], " ")
	return emptyLines + "--- " + value
}
