package ansible

import (
	"regexp"
	"strings"

	"github.com/orchd/orchd/internal/yamlfile"
)

// A slot is one of the things that are kept of an inventory's variables.
type slot int

const (
	addr slot = iota
	sshAddr
	port
	sshPort
	user
	sshUser
	connection
	sshArgs
	sshCommonArgs
	sshExtraArgs
	sshExecutable
	// proxyCommand is the variable of the connection plugins that do not call ssh.
	proxyCommand
	chosenRack
	rack
	crushRack
	crushDatacenter
	datacenter
	// miscased is a variable that would be needed if it were in lower case.
	miscased
	slots
)

const crushVariable = "osd_crush_location"

var plainSlots = map[string]slot{
	"ansible_host": addr, "ansible_ssh_host": sshAddr,
	"ansible_port": port, "ansible_ssh_port": sshPort,
	"ansible_user": user, "ansible_ssh_user": sshUser,
	"ansible_ssh_args": sshArgs, "ansible_ssh_common_args": sshCommonArgs, "ansible_ssh_extra_args": sshExtraArgs,
	"ansible_ssh_executable": sshExecutable, "ansible_paramiko_proxy_command": proxyCommand, "ansible_libssh_proxy_command": proxyCommand,
	"ansible_connection": connection, "rack": rack, "datacenter": datacenter,
}

var (
	jinja      = regexp.MustCompile(`\{[{%#]`)
	jinjaBlock = regexp.MustCompile(`(?s)\{[{%].*?[%}]\}`)
)

// A flaw is why a value cannot be used. It completes a sentence about the variable.
type flaw string

func (f flaw) Error() string { return string(f) }

const (
	encrypted flaw = "is encrypted with Ansible Vault; write it in clear, or enrol the host with orchctl host add"
	templated flaw = "is a Jinja template, which orchd does not evaluate; write the value out, or enrol the host with orchctl host add"
	compound  flaw = "is a list or a map; give it one value"
	commented flaw = "has a comment after it, which Ansible takes as part of the value; move the comment to a line of its own"
	notAMap   flaw = `is not a map; write it as "{'rack': 'r1'}", with both kinds of quotes`
)

// value is a variable's value. With neither text nor flaw it is null, which still overrides a weaker one.
type value struct {
	text               string
	flaw               flaw
	variable, position string
}

// vars is the variables of one host, group or file. A slot is nil where they are silent.
type vars [slots]*value

// source is a variable's value in the syntax of its file.
type source interface {
	// read follows the keys into nested maps. Where one is missing, the value is null.
	read(keys []string) value
}

// set keeps a variable if it is one that is needed.
func (v *vars) set(name string, from source, rackFrom string) {
	keep := func(s slot, keys ...string) {
		found := from.read(keys)
		found.variable = name
		v[s] = &found
	}
	if s, needed := plainSlots[name]; needed {
		keep(s)
	} else if _, needed := plainSlots[strings.ToLower(name)]; needed && name != rackFrom {
		v[miscased] = &value{variable: name, position: from.read(nil).position}
	}
	if name == crushVariable {
		keep(crushRack, "rack")
		keep(crushDatacenter, "datacenter")
	}
	switch first, rest, nested := strings.Cut(rackFrom, "."); {
	case name == "" || name != first:
	case nested:
		keep(chosenRack, strings.Split(rest, ".")...)
	case name == crushVariable:
		v[chosenRack] = v[crushRack]
	default:
		keep(chosenRack)
	}
}

func (v *vars) overlay(stronger vars) {
	for s, value := range stronger {
		if value != nil {
			v[s] = value
		}
	}
}

// first returns the first of the slots that has a value, or nil.
func (v *vars) first(among ...slot) *value {
	for _, s := range among {
		if v[s] != nil && (v[s].text != "" || v[s].flaw != "") {
			return v[s]
		}
	}
	return nil
}

// readText is source.read for a string. Ceph's "root=default rack=r1" counts as a map.
func readText(text, position string, keys []string) value {
	if len(keys) > 0 {
		for word := range strings.FieldsSeq(strings.Trim(text, `"'`)) {
			if found, ok := strings.CutPrefix(word, keys[0]+"="); ok {
				return readText(found, position, keys[1:])
			}
		}
	}
	switch {
	case len(keys) == 0 && jinja.MatchString(text):
		return value{text: text, flaw: templated, position: position}
	case len(keys) == 0:
		return value{text: strings.TrimSpace(text), position: position}
	case jinja.MatchString(text) && !strings.Contains(jinjaBlock.ReplaceAllString(text, ""), "="):
		return value{flaw: templated, position: position}
	case strings.HasPrefix(text, "{"):
		return value{flaw: notAMap, position: position}
	}
	return value{position: position}
}

// yamlValue is a value in YAML or JSON.
type yamlValue struct {
	node     yamlfile.Node
	position string
}

func (y yamlValue) read(keys []string) value {
	n := unwrap(y.node)
	_, isVault := n.Lookup("__ansible_vault")
	switch {
	case isVault || strings.HasPrefix(n.Tag(), "!vault"):
		return value{flaw: encrypted, position: y.position}
	case n.IsNull():
		return value{position: y.position}
	case n.IsScalar():
		return readText(n.Raw(), y.position, keys)
	case n.IsMap() && len(keys) > 0:
		if inner, ok := n.Lookup(keys[0]); ok {
			return yamlValue{inner, y.position}.read(keys[1:])
		}
		return value{position: y.position}
	case n.IsList():
		// NetBox's inventory plugin gives a host's rack as a list of one or none.
		if items := n.Items(); len(items) == 0 {
			return value{position: y.position}
		} else if len(items) == 1 && !items[0].IsList() {
			return yamlValue{items[0], y.position}.read(keys)
		}
	case n.IsMap():
		// Without quotes, YAML reads {{ name }} as a map whose key is a map.
		if pairs := n.Pairs(); len(pairs) == 1 && pairs[0].At.IsMap() {
			return value{flaw: templated, position: y.position}
		}
	}
	return value{flaw: compound, position: y.position}
}

// unwrap takes off what ansible-inventory puts round a string that is not to be templated.
func unwrap(n yamlfile.Node) yamlfile.Node {
	if inner, ok := n.Lookup("__ansible_unsafe"); ok && inner.IsScalar() {
		return inner
	}
	return n
}

// varsOf reads a mapping of variables.
func varsOf(n yamlfile.Node, rackFrom string) (v vars) {
	for _, pair := range n.Pairs() {
		v.set(pair.Key, yamlValue{pair.Value, pair.At.Position()}, rackFrom)
	}
	return v
}
