package yamlfile

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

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
