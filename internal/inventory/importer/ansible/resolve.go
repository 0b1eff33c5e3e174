package ansible

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/words"
)

var (
	sshConnections = []string{"ssh", "smart", "paramiko", "paramiko_ssh", "libssh", "mitogen_ssh"}
	pluginName     = regexp.MustCompile(`^[a-z0-9_.]{1,60}$`)
)

// Host is what an inventory says of one host. None of it has been checked.
type Host struct {
	Name, Position string
	// Groups has inherited ones too, and neither all nor ungrouped.
	Groups                             []string
	Addr, User, Port, Rack, Datacenter Field
	Fallback                           Fallback
	// Problems say why the host cannot be used.
	Problems []string
}

// Field is a variable's value, or empty.
type Field struct {
	Text string
	// Source names it in a message, as "ansible_user at FILE:LINE", so that the value need not be quoted.
	Source string
}

// Resolve works out each host's variables, once every file has been added.
func (inv *Inventory) Resolve() (Result, error) {
	if err := inv.checkDeclared(); err != nil {
		return Result{}, err
	}
	if err := inv.measure(); err != nil {
		return Result{}, err
	}
	config, err := inv.readConfig()
	if err != nil {
		return Result{}, err
	}
	groupVars, err := openVarsDir(inv.Options, groupVarsDir)
	if err != nil {
		return Result{}, err
	}
	hostVars, err := openVarsDir(inv.Options, hostVarsDir)
	if err != nil {
		return Result{}, err
	}
	var hosts []Host
	var seen remarks
	for _, m := range inv.order {
		groups, err := inv.groupsOf(m)
		if err != nil {
			return Result{}, err
		}
		h := Host{Name: m.name, Position: m.position}
		// Any group's file beats every group's variables in the inventory.
		var merged, fromFiles vars
		for _, g := range groups {
			file, err := groupVars.of(g.name)
			if err != nil {
				return Result{}, err
			}
			merged.overlay(g.vars)
			fromFiles.overlay(file)
			if g.name != groupAll && g.name != groupUngrouped {
				h.Groups = append(h.Groups, g.name)
			}
		}
		file, err := hostVars.of(m.name)
		if err != nil {
			h.Problems = append(h.Problems, err.Error())
		}
		merged.overlay(fromFiles)
		merged.overlay(m.vars)
		merged.overlay(file)
		if h.usesSSH(&merged) {
			h.fill(&merged)
			inv.fillLogin(&h, &merged, &config)
		}
		seen.note(h, &merged)
		hosts = append(hosts, h)
	}
	seen.vaults = slices.Concat(groupVars.vaults, hostVars.vaults)
	seen.warn(inv)
	return Result{Hosts: hosts, Warnings: inv.warnings}, nil
}

// field returns the first of the slots that has a value. If that cannot be used, it is a problem of the host.
func (h *Host) field(v *vars, among ...slot) Field {
	found := v.first(among...)
	if found != nil && found.flaw != "" {
		h.Problems = append(h.Problems, found.source()+" "+string(found.flaw))
		return Field{}
	}
	return found.field()
}

// usesSSH records any other kind of connection as a problem.
func (h *Host) usesSSH(v *vars) bool {
	via := h.field(v, connection)
	if plugin := via.Text[strings.LastIndexByte(via.Text, '.')+1:]; via.Text == "" || slices.Contains(sshConnections, plugin) {
		return true
	}
	what := "not ssh"
	if pluginName.MatchString(via.Text) {
		what = via.Text
	}
	h.Problems = append(h.Problems, fmt.Sprintf("%s is %s, and orchd reaches hosts only over SSH; if this one runs sshd, enrol it with orchctl host add", via.Source, what))
	return false
}

func (h *Host) fill(v *vars) {
	// In Ansible the longer name wins, wherever each is set.
	h.Addr = h.field(v, sshAddr, addr)
	h.User = h.field(v, sshUser, user)
	h.Port = h.field(v, sshPort, port)
	h.Rack = h.field(v, chosenRack, rack, crushRack)
	if len(h.Problems) == 0 && v.first(chosenRack, rack, crushRack) == v.first(crushRack) {
		h.Datacenter = h.field(v, crushDatacenter)
	}
}

// field is empty for a nil value.
func (v *value) field() Field {
	if v == nil {
		return Field{}
	}
	return Field{Text: v.text, Source: v.source()}
}

func (v *value) source() string { return v.variable + " at " + v.position }

// remarks gathers what is worth one warning, however many hosts it concerns.
type remarks struct {
	vaults       []string
	datacenter   *value
	miscased     *value
	rackWasFound bool
}

func (r *remarks) note(h Host, v *vars) {
	r.rackWasFound = r.rackWasFound || v.first(chosenRack) != nil
	r.miscased = cmp.Or(r.miscased, v[miscased])
	if r.datacenter == nil && h.Datacenter.Text == "" {
		r.datacenter = v.first(datacenter)
	}
}

func (r *remarks) warn(inv *Inventory) {
	if len(r.vaults) > 0 {
		inv.warnf("%s: encrypted with Ansible Vault and not read; if that hides an address, user, port or rack, import the output of ansible-inventory --list instead", words.Abridge(r.vaults, 3))
	}
	if r.datacenter != nil && inv.RackFrom != "datacenter" {
		inv.warnf("%s: the variable datacenter is not copied; set it with orchctl host set HOST --datacenter", r.datacenter.position)
	}
	if r.miscased != nil {
		inv.warnf("%s: %s is not read, as in Ansible; write the names of such variables in lower case", r.miscased.position, r.miscased.variable)
	}
	if inv.RackFrom != "" && !r.rackWasFound {
		inv.warnf("%s: no host has the variable %s, which --rack-from names", inv.name, inv.RackFrom)
	}
}
