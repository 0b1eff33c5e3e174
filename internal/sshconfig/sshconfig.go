// Package sshconfig reads an operator's OpenSSH files. It runs and contacts nothing.
//
// It has parsers of its own. kevinburke/ssh_config refuses a file with Match exec. x/crypto's knownhosts, which
// skeema/knownhosts wraps, refuses a file for one bad line and cannot list revoked keys.
package sshconfig

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"sync"
)

const (
	none        = "none"
	defaultPort = 22
)

// Options says which files to read.
type Options struct {
	// Home is the operator's home folder. If it is empty no default file is read, the system's neither.
	Home string
	// ConfigFile is like ssh's -F. "" is Home/.ssh/config and then /etc/ssh/ssh_config, and "none" is no file.
	ConfigFile string
	// KnownHosts, unless it is nil, replaces the files that the config names and the defaults.
	KnownHosts []string
}

// Files is what was read. It is safe for concurrent use.
type Files struct {
	options   Options
	systemDir string
	localUser string
	configs   [][]directive
	// hasFinal is set if a Match final asks for a second pass.
	hasFinal bool

	mu sync.Mutex
	// knownHosts has the files that were needed so far, by path.
	knownHosts map[string]*knownFile
}

// Load reads the files. A default one may be missing, and one that Options names may not.
func Load(o Options) (*Files, error) { return load(o, "/etc/ssh") }

func load(o Options, systemDir string) (*Files, error) {
	f := &Files{options: o, systemDir: systemDir, localUser: os.Getenv("USER"), knownHosts: map[string]*knownFile{}}
	if current, err := user.Current(); err == nil {
		f.localUser = current.Username
	}
	var err error
	switch userDir := f.expandHome("~/.ssh"); {
	case o.ConfigFile != "" && o.ConfigFile != none:
		err = f.loadConfig(o.ConfigFile, userDir, true)
	case o.ConfigFile == "" && o.Home != "":
		err = errors.Join(
			f.loadConfig(filepath.Join(userDir, "config"), userDir, false),
			f.loadConfig(filepath.Join(systemDir, "ssh_config"), systemDir, false),
		)
	}
	if err != nil {
		return nil, err
	}
	for _, path := range o.KnownHosts {
		if _, err := f.knownFile(path, true); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *Files) loadConfig(path, includeDir string, required bool) error {
	data, err := readFile(path, required)
	if err != nil {
		return err
	}
	p := parser{files: f, includeDir: includeDir}
	config, err := p.parse(path, data, 0)
	f.configs = append(f.configs, config)
	return err
}

// readFile, like ssh, takes a file that is not required and cannot be opened as empty.
func readFile(path string, required bool) ([]byte, error) {
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "open" && !required {
		return nil, nil
	}
	return data, err
}
