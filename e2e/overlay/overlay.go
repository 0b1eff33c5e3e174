// Package overlay has go build read patched copies in place of some files. So a test can put a tap in orchd, or take
// a safeguard out, while orchd itself has no switch for either.
package overlay

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Patch replaces a text that stands once in a file. Without Old, it adds a file that has the text New.
type Patch struct{ File, Old, New string }

// Before adds a line above another.
func Before(file, line, added string) Patch { return Patch{file, line, added + "\n" + line} }

// Apply returns the patched texts by their absolute paths. A patch's File is below top, unless it is absolute.
func Apply(top string, patches []Patch) (map[string]string, error) {
	top, err := filepath.Abs(top)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, p := range patches {
		file := p.File
		if !filepath.IsAbs(file) {
			file = filepath.Join(top, file)
		}
		if p.Old == "" {
			texts[file] = p.New
			continue
		}
		if texts[file] == "" {
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			texts[file] = string(text)
		}
		if found := strings.Count(texts[file], p.Old); found != 1 {
			return nil, fmt.Errorf("cannot patch %s: it has %q %d times, and not once", p.File, p.Old, found)
		}
		texts[file] = strings.Replace(texts[file], p.Old, p.New, 1)
	}
	return texts, nil
}

// Write puts the texts in the folder, and returns the file to give to go build as -overlay.
func Write(folder string, texts map[string]string) (string, error) {
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for file, text := range texts {
		patched := filepath.Join(folder, fmt.Sprint(len(overlay.Replace), "-", filepath.Base(file)))
		if err := os.WriteFile(patched, []byte(text), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[file] = patched
	}
	listing, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	file := filepath.Join(folder, "overlay.json")
	return file, os.WriteFile(file, listing, 0o600)
}
