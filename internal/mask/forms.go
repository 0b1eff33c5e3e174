package mask

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// minPart keeps the short parts of a secret, such as a line of "}", from masking everything.
const minPart = 6

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

// formsOf lists how a template or a daemon is likely to write the value.
func formsOf(value string) []string {
	query := url.QueryEscape(value)
	percent := strings.ReplaceAll(query, "+", "%20")
	forms := []string{
		strings.TrimSpace(value), base64.StdEncoding.EncodeToString([]byte(value)),
		query, percent, strings.ReplaceAll(percent, "%2F", "/"), url.PathEscape(value),
		percentEscape.ReplaceAllStringFunc(query, strings.ToLower), percentEscape.ReplaceAllStringFunc(percent, strings.ToLower),
		inJSON(value, false), inJSON(value, true), inASCII(inJSON(value, false)),
	}
	inHex := hex.EncodeToString([]byte(value))
	parts := append(inBase64(value), inHex, strings.ToUpper(inHex))
	for _, line := range strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\t' }) {
		parts = append(parts, strings.TrimSpace(line))
	}
	for _, part := range parts {
		if len(part) >= minPart {
			forms = append(forms, part)
		}
	}
	return forms
}

func inJSON(value string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(value) // a string always has a form in JSON
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}

// inASCII escapes the rest of Unicode in JSON, as Python does.
func inASCII(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			escaped.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// inBase64 returns the characters that the value alone decides, for each of the three places at which it can start in a longer text.
func inBase64(value string) (parts []string) {
	const byteBits, characterBits = 8, 6
	for before := range 3 {
		first := (before*byteBits + characterBits - 1) / characterBits
		last := (before + len(value)) * byteBits / characterBits
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			parts = append(parts, encoded[first:max(first, last)])
		}
	}
	return parts
}
