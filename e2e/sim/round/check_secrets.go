package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/store"
)

// secretRecords have the values that were set after a backup which has been restored. orchd no longer knows them.
type secretRecords struct {
	lost [][]byte
	// unmasked are those of them that the manual no longer promises anything for, since the fleet has been resumed.
	unmasked [][]byte
}

func secretValue(number int) []byte { return fmt.Append(nil, secretMark, number, "-value") }

// loseSecrets takes every value but the backup's own.
func (c *checker) loseSecrets(backup store.State) {
	for number := range c.secrets {
		if value := secretValue(number + 1); string(value) != c.secretIn(backup) {
			c.lost = append(c.lost, value)
		}
	}
}

func (c *checker) noteResume() {
	if !c.state.Cluster.Restored {
		c.unmasked, c.lost = append(c.unmasked, c.lost...), nil
	}
}

func (c *checker) hasNoSecret(where string, text []byte) {
	c.count("checked: " + string(ruleSecrets))
	for before, rest, found := bytes.Cut(text, []byte(secretMark)); found; before, rest, found = bytes.Cut(rest, []byte(secretMark)) {
		isExcused := func(value []byte) bool { return bytes.HasPrefix(rest, value[len(secretMark):]) }
		if !slices.ContainsFunc(c.unmasked, isExcused) {
			c.end(ruleSecrets, fmt.Sprintf("%s has a secret after %q", where, before[max(len(before)-200, 0):]))
		}
	}
}
