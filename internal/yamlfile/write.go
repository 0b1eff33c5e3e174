package yamlfile

import (
	"encoding/json"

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
	return yaml.Dump(&root, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

// restyle turns JSON's brackets and quotes into block style, and keeps the quotes that older YAML readers need.
func restyle(node *yaml.Node) {
	var plain yaml.Node
	if node.Style = 0; node.Kind == yaml.ScalarNode && node.Tag == "!!str" && plain.Encode(node.Value) == nil {
		node.Style = plain.Style
	}
	for _, child := range node.Content {
		restyle(child)
	}
}
