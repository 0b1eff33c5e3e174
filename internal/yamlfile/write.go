package yamlfile

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Marshal goes through JSON, so that both have the same keys in the same order.
func Marshal(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(jsonAsYAML(string(data))), &root); err != nil {
		return nil, err
	}
	restyle(&root)
	text, err := yaml.Dump(&root, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	// The library leaves such characters as bidi overrides raw. restyle has put them all between double quotes.
	var escaped []byte
	for _, r := range string(text) {
		if isHidden(r) {
			escaped = append(escaped, strings.Trim(strconv.QuoteRuneToASCII(r), "'")...)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped, err
}

// isHidden reports whether a terminal would act on the character, or not show it.
func isHidden(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }

// restyle turns JSON's brackets and quotes into block style, and keeps the quotes that older YAML readers need.
func restyle(node *yaml.Node) {
	var plain yaml.Node
	node.Style = 0
	if node.Kind == yaml.ScalarNode && node.Tag == "!!str" && plain.Encode(node.Value) == nil {
		node.Style = plain.Style
	}
	if strings.ContainsFunc(node.Value, isHidden) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		restyle(child)
	}
}
