package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory/importer/ansible"
	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	maxFolderFiles = 1000
	maxFolderDepth = 16
)

// notInventory matches the names that Ansible passes over in a folder.
var notInventory = regexp.MustCompile(`^\.|^(host_vars|group_vars|vars_plugins)$|(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry))$`)

// ReadFolder reads a folder as Ansible does: its files, in order of name and at any depth, make one inventory.
func ReadFolder(dir string, readFile func(path string) ([]byte, error), o Options) (Result, error) {
	r := newReader(dir, o)
	r.Format = AnsibleDir
	r.options.Dir = dir
	paths, err := listInventories(dir, 0, nil)
	if err != nil {
		return Result{}, err
	}
	found := ansible.New(dir, r.options)
	for _, path := range paths {
		data, err := readFile(path)
		if err == nil {
			err = addInventory(found, path, data)
		}
		if err != nil {
			return Result{}, err
		}
	}
	if err := r.takeAnsible(found); err != nil {
		return Result{}, err
	}
	return r.finish()
}

// listInventories appends a folder's files to paths. It follows links, as Ansible does.
func listInventories(dir string, depth int, paths []string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if notInventory.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, err
		case depth == maxFolderDepth || len(paths) == maxFolderFiles:
			return nil, fmt.Errorf("%s: the folder is over the limit of %d files or %d levels; see whether a link leads back to it", path, maxFolderFiles, maxFolderDepth)
		case info.IsDir():
			if paths, err = listInventories(path, depth+1, paths); err != nil {
				return nil, err
			}
		case info.Mode().IsRegular():
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// addInventory reads one file of a folder, which is YAML or else INI.
func addInventory(into *ansible.Inventory, path string, data []byte) error {
	text, err := decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	lines := strings.Split(text, "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return !isBlank(strings.TrimSpace(line)) })
	if first < 0 || !yamlStart.MatchString(strings.TrimSpace(lines[first])) {
		return into.AddINI(path, text)
	}
	file, documents, err := ansible.Parse(path, []byte(text))
	if err != nil || len(documents) == 0 {
		return err
	}
	if err := checkInventory(path, file, documents); err != nil {
		return err
	}
	return into.AddYAML(file, documents[0])
}

// checkInventory says why the documents of a YAML file are no Ansible inventory, if they are not.
func checkInventory(name string, file *yamlfile.File, documents []yamlfile.Node) error {
	document := documents[0]
	switch plugin, hasPlugin := document.Lookup("plugin"); {
	case hasPlugin && plugin.Raw() != "":
		return fmt.Errorf("%s: it configures an inventory plugin, which orchctl does not run; %s", name, viaAnsible)
	case !ansible.IsInventory(document):
		return errors.Join(file.Err(), fmt.Errorf("%s: it reads as YAML, but has neither Ansible groups nor a service_type; %s", document.Position(), knownFormats))
	case len(documents) > 1:
		return fmt.Errorf("%s: an Ansible inventory is one YAML document; remove the --- above this line", documents[1].Position())
	}
	return nil
}

func (r *reader) takeAnsible(inventory *ansible.Inventory) error {
	found, err := inventory.Resolve()
	r.Warnings = found.Warnings
	for _, h := range found.Hosts {
		raw := rawHost{
			position: h.Position, name: h.Name, problems: h.Problems, fallback: h.Fallback,
			addr: field(h.Addr), user: field(h.User), port: field(h.Port), rack: field(h.Rack), datacenter: field(h.Datacenter),
		}
		for _, group := range h.Groups {
			// A group is a key by itself, whatever is in its name.
			if raw.checkEncoding(field{group, "the name of one of its groups"}) {
				raw.labels = append(raw.labels, r.label("group", group, strings.ReplaceAll(group, "=", "-"), h.Position))
			}
		}
		r.add(raw)
	}
	return err
}
