package store

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/words"
)

const (
	masked = "***"
	// minMaskedLine keeps the short lines of a longer secret, such as "}", from masking everything.
	minMaskedLine = 6
)

// Vault opens the secrets of the latest state.
type Vault struct {
	key   pki.SealingKey
	watch func() (State, <-chan struct{})

	mu     sync.Mutex
	opened Table[Secret]
	values map[string]string
	mask   *strings.Replacer
}

// NewVault returns the vault of the store that watch reads.
func NewVault(key pki.SealingKey, watch func() (State, <-chan struct{})) *Vault {
	return &Vault{key: key, watch: watch, mask: strings.NewReplacer()}
}

// Value returns a secret.
func (v *Vault) Value(name string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.refresh()
	value, ok := v.values[name]
	if !ok {
		return "", fmt.Errorf("there is no secret %q%s; store it with orchctl secret set", name, words.DidYouMean(name, v.opened.Keys()))
	}
	return value, nil
}

// Mask replaces each secret in the text: whole, encoded, or line by line.
func (v *Vault) Mask(text string) string {
	v.mu.Lock()
	v.refresh()
	mask := v.mask
	v.mu.Unlock()
	return mask.Replace(text)
}

func (v *Vault) refresh() {
	state, _ := v.watch()
	if state.Secrets.Same(v.opened) {
		return
	}
	v.opened, v.values = state.Secrets, map[string]string{}
	var forms, pairs []string
	for secret := range state.Secrets.All() {
		values, _ := secret.Open(v.key) // one that does not open counts as missing
		for _, value := range slices.Backward(values) {
			v.values[secret.Name], forms = value, append(forms, formsOf(value)...)
		}
	}
	// A secret that starts with another has to be tried first.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		if form != "" {
			pairs = append(pairs, form, masked)
		}
	}
	v.mask = strings.NewReplacer(pairs...)
}

// formsOf lists how a template or a daemon is likely to write the value.
func formsOf(value string) []string {
	forms := []string{strings.TrimSpace(value), url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))}
	for _, escapeHTML := range []bool{false, true} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(value) // a string always has a form in JSON
		forms = append(forms, strings.TrimSuffix(quoted.String()[1:], "\"\n"))
	}
	for _, line := range strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\t' }) {
		if line = strings.TrimSpace(line); len(line) >= minMaskedLine {
			forms = append(forms, line)
		}
	}
	return forms
}
