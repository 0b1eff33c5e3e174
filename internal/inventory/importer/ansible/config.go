package ansible

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/orchd/orchd/internal/yamlfile"
)

const configName = "ansible.cfg"

// settings are those of Ansible's configuration that bear on a login. The environment beats the file.
var settings = []struct {
	slot              slot
	section, key, env string
}{
	{user, "defaults", "remote_user", "ANSIBLE_REMOTE_USER"},
	{port, "defaults", "remote_port", "ANSIBLE_REMOTE_PORT"},
	{sshArgs, "ssh_connection", "ssh_args", "ANSIBLE_SSH_ARGS"},
	{sshCommonArgs, "ssh_connection", "ssh_common_args", "ANSIBLE_SSH_COMMON_ARGS"},
	{sshExtraArgs, "ssh_connection", "ssh_extra_args", "ANSIBLE_SSH_EXTRA_ARGS"},
	{sshExecutable, "ssh_connection", "ssh_executable", "ANSIBLE_SSH_EXECUTABLE"},
}

// readConfig returns the settings, as variables that are weaker than any in the inventory.
func (inv *Inventory) readConfig() (v vars, err error) {
	if inv.Getenv == nil {
		return v, nil
	}
	if path := inv.findConfig(); path != "" {
		if v, err = readConfigFile(path); err != nil {
			return v, err
		}
	}
	for _, s := range settings {
		if text := inv.Getenv(s.env); text != "" {
			v[s.slot] = &value{text: text, variable: s.env, position: "the environment"}
		}
	}
	return v, nil
}

// findConfig looks where Ansible does. It also looks beside the inventory, since that is the folder in which people run Ansible.
func (inv *Inventory) findConfig() string {
	given := inv.Getenv("ANSIBLE_CONFIG")
	places := []string{configName}
	if given != "" {
		places = []string{given, filepath.Join(given, configName), configName}
	}
	if filepath.Clean(inv.Dir) != "." {
		places = append(places, filepath.Join(inv.Dir, configName))
	}
	if home := inv.Getenv("HOME"); home != "" {
		places = append(places, filepath.Join(home, "."+configName), "/etc/ansible/"+configName)
	}
	for _, path := range places {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		// Anyone could have put it there, to send logins through a host of theirs.
		if folder, err := os.Stat(filepath.Dir(path)); err == nil && folder.Mode()&0o002 != 0 && given == "" {
			inv.warnf("%s is not read, as in Ansible, because anyone may write to its folder; name it in ANSIBLE_CONFIG", path)
			continue
		}
		return path
	}
	return ""
}

func readConfigFile(path string) (v vars, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return v, err
	}
	likePython := ini.LoadOptions{
		InsensitiveKeys: true, AllowPythonMultilineValues: true, SpaceBeforeInlineComment: true,
		IgnoreContinuation: true, SkipUnrecognizableLines: true,
	}
	file, err := ini.LoadSources(likePython, []byte(yamlfile.ToUnixText(data)))
	if err != nil {
		// The library's error quotes the line.
		return v, fmt.Errorf("%s: it is not an INI file; ansible-config validate says what is wrong", path)
	}
	for _, s := range settings {
		key := file.Section(s.section).Key(s.key)
		if text := strings.TrimSpace(key.Value()); text != "" {
			v[s.slot] = &value{text: text, variable: s.key, position: path}
		}
	}
	return v, nil
}

// orConfig returns the inventory's value, or if that is silent, the configuration's.
func orConfig(s slot, inventory, config *vars) *value { return cmp.Or(inventory[s], config[s]) }
