//go:build e2e

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mitogenPlugins is where Debian's ansible-mitogen has them.
var mitogenPlugins = flag.String("mitogen", "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy", "the folder of Mitogen's strategy plugins")

const (
	ansibleRepeats = 2
	playbook       = `- hosts: all
  gather_facts: false
  tasks:
    - copy: {dest: /etc/nap.conf, content: "length = 4321\n"}
    - copy: {dest: /etc/systemd/system/nap.service, content: %q}
    - systemd: {name: nap, enabled: true, state: started}
      # On a busy host Ansible 2.14 can lose what a slow systemctl printed, and then finds no unit.
      register: start
      until: start is succeeded
      retries: 2
      delay: 0
`
	// Mitogen ignores interpreter_python in the config. Without the variable it looks for Python on each host, which doubles its time.
	inventoryVars = "\n[all:vars]\nansible_python_interpreter=/usr/bin/python3\n"
	ansibleConfig = `[defaults]
forks = 50
timeout = 120
host_key_checking = false
display_failed_stderr = true
remote_user = root
private_key_file = %s
strategy_plugins = %s
[ssh_connection]
pipelining = true
control_path_dir = %s
ssh_args = -F /dev/null -o UserKnownHostsFile=/dev/null -o ControlMaster=auto -o ControlPersist=60s
`
)

// runAnsible comes last, since its reloads leave systemd holding the units.
func runAnsible(b *testing.B, f *fleet) {
	require.DirExists(b, *mitogenPlugins, "install ansible and ansible-mitogen, or give -skip-ansible")
	dir := b.TempDir()
	for name, text := range map[string]string{
		"hosts":       strings.Join(f.addrs, "\n") + inventoryVars,
		"play.yaml":   fmt.Sprintf(playbook, unit),
		"ansible.cfg": fmt.Sprintf(ansibleConfig, f.keyFile, *mitogenPlugins, dir),
	} {
		require.NoError(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, contender := range [][2]string{{"deploy: Ansible", "linear"}, {"deploy: Ansible with Mitogen", "mitogen_linear"}} {
		for range ansibleRepeats {
			timedAtRest(b, contender[0], func() {
				command(b, "", "env", "LC_ALL=C.UTF-8", "ANSIBLE_CONFIG="+dir+"/ansible.cfg", "ANSIBLE_STRATEGY="+contender[1], "ansible-playbook", "-i", dir+"/hosts", dir+"/play.yaml")
			})
			f.verify(1)
			f.run(floorRemove + "\nsystemctl daemon-reload")
			f.verify(0)
		}
	}
}
