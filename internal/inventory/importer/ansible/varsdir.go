package ansible

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	groupVarsDir = "group_vars"
	hostVarsDir  = "host_vars"
)

// extensions are tried in this order, and only the first that exists is read.
var extensions = []string{"", ".yml", ".yaml", ".json"}

// HasVars reports whether a folder has group_vars or host_vars.
func HasVars(dir string) bool {
	return dir != "" && slices.ContainsFunc([]string{groupVarsDir, hostVarsDir}, func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && info.IsDir()
	})
}

// IsVault reports whether a whole file is encrypted.
func IsVault(text string) bool { return strings.HasPrefix(text, "$ANSIBLE_VAULT;") }

// varsDir is group_vars or host_vars.
type varsDir struct {
	path, rackFrom string
	// names is the folder's listing. Only what it has is opened, so a name such as ../x leads nowhere.
	names map[string]bool
	read  map[string]vars
	// vaults are the encrypted files that were met.
	vaults []string
}

func openVarsDir(o Options, name string) (*varsDir, error) {
	d := &varsDir{path: filepath.Join(o.Dir, name), rackFrom: o.RackFrom, names: map[string]bool{}, read: map[string]vars{}}
	if o.Dir == "" {
		return d, nil
	}
	entries, err := os.ReadDir(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, err
	}
	for _, entry := range entries {
		d.names[entry.Name()] = true
	}
	return d, nil
}

// of returns the variables of a group or host.
func (d *varsDir) of(name string) (v vars, err error) {
	if known, ok := d.read[name]; ok {
		return known, nil
	}
	for _, extension := range extensions {
		if d.names[name+extension] {
			if err = d.load(&v, filepath.Join(d.path, name+extension), nil); err == nil {
				d.read[name] = v
			}
			break
		}
	}
	return v, err
}

// load reads a file, or a folder's files in order of name. above has the folders that lead to it.
func (d *varsDir) load(into *vars, path string, above []fs.FileInfo) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil // a dangling link, which Ansible skips too
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return d.loadFile(into, path)
	case !info.IsDir() || len(above) > 0 && filepath.Ext(path) != "":
		return nil
	case slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return fmt.Errorf("%s: this link leads back to a folder above it; remove it", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || !slices.Contains(extensions, filepath.Ext(name)) {
			continue
		}
		if err := d.load(into, filepath.Join(path, name), append(above, info)); err != nil {
			return err
		}
	}
	return nil
}

func (d *varsDir) loadFile(into *vars, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if IsVault(yamlfile.ToUTF8(data)) {
		d.vaults = append(d.vaults, path)
		return nil
	}
	file, documents, err := Parse(path, data)
	if err != nil {
		return err
	}
	for i, document := range documents {
		if i > 0 || !document.IsMap() {
			return fmt.Errorf("%s: expected one YAML document, with variables as NAME: VALUE", document.Position())
		}
		into.overlay(varsOf(document, d.rackFrom))
	}
	return file.Err()
}
