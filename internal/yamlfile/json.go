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
	return strings.ReplaceAll(jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		var value string
		_ = json.Unmarshal([]byte(quoted), &value) // the text is valid
		return strconv.QuoteToASCII(value)
	}), "\t", " ")
}
