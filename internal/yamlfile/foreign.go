package yamlfile

import "go.yaml.in/yaml/v4"

// Pair is one entry of a mapping.
type Pair struct {
	Key   string
	At    Node
	Value Node
}

// IsList reports whether the value is a sequence.
func (n Node) IsList() bool { return n.node.Kind == yaml.SequenceNode }

// Tag is the value's tag, such as !!str or !vault.
func (n Node) Tag() string { return n.node.ShortTag() }

// Raw returns a scalar as it was typed, whatever its tag, and "" for anything else.
func (n Node) Raw() string { return n.node.Value }

// Pairs lists a mapping's entries as Python reads them: a key that is given twice has its last value.
// Anything else has no entries. It is for the files of other programs, and records no mistake about a key.
func (n Node) Pairs() (pairs []Pair) {
	index := map[string]int{}
	n.flatten(0, func(pair Pair) {
		if i, twice := index[pair.Key]; twice {
			pairs[i] = pair
			return
		}
		index[pair.Key] = len(pairs)
		pairs = append(pairs, pair)
	})
	return pairs
}

// flatten visits the entries that a mapping merges in and then its own, so that the last one of a key counts.
func (n Node) flatten(depth int, visit func(Pair)) {
	if !n.IsMap() {
		return
	}
	if depth > maxMergeDepth {
		n.Failf("it merges more than the limit of %d maps in a chain", maxMergeDepth)
		return
	}
	var own []Pair
	for i := 0; i+1 < len(n.node.Content); i += 2 {
		key := n.at(n.node.Content[i], "")
		value := n.at(n.node.Content[i+1], "")
		if key.Tag() != "!!merge" {
			own = append(own, Pair{Key: key.Raw(), At: key, Value: value})
			continue
		}
		sources := value.Items()
		for j := len(sources) - 1; j >= 0; j-- {
			sources[j].flatten(depth+1, visit)
		}
	}
	for _, pair := range own {
		visit(pair)
	}
}

// Lookup is Get by the rules of Pairs. It also finds a key that is left empty.
func (n Node) Lookup(key string) (value Node, ok bool) {
	n.flatten(0, func(pair Pair) {
		if pair.Key == key {
			value, ok = pair.Value, true
		}
	})
	return value, ok
}

// Try returns the mistakes that read finds in a value, and keeps them from the rest of its file.
func (n Node) Try(read func(Node)) error {
	n.file = &File{name: n.file.name, batch: &Batch{stopped: n.Stopped()}}
	read(n)
	return n.file.Err()
}
