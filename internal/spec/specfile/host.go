package specfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// places are the keys of a location that placement spreads over.
var places = []string{inventory.KeyRack, inventory.KeyDatacenter}

// host leaves the host key as it was written, which may be a fingerprint.
func (r *reader) host(n yamlfile.Node) inventory.Host {
	h := inventory.NewHost("")
	fields := yamlfile.Fields{
		"service_type": field.Ignore,
		"hostname":     field.Checked(&h.Name, inventory.ValidateHostName),
		"addr":         field.Checked(&h.Addr, alone(func(h *inventory.Host, addr string) { h.Addr = cmp.Or(addr, h.Name) })),
		"location":     func(v yamlfile.Node) { readLocation(v, &h) },
		"labels":       func(v yamlfile.Node) { readLabels(v, &h) },
		"taints": field.Limited(inventory.MaxTaints, func(v yamlfile.Node) {
			for _, item := range v.Items() {
				taints, err := inventory.EditTaints(h.Taints, []string{item.String()})
				item.Check(err)
				if err == nil && !isRemoval(item, item.String()) {
					h.Taints = taints
				}
			}
		}),
		"ssh": field.Nested(yamlfile.Fields{
			"user":     field.Checked(&h.SSH.User, inventory.ValidateUser),
			"port":     field.Number(&h.SSH.Port, 1, 65535),
			"host_key": field.Text(&h.SSH.HostKey),
			"sudo":     func(v yamlfile.Node) { h.SSH.NoSudo = !v.Bool() },
			"jump":     field.Checked(&h.SSH.Jump, alone(func(h *inventory.Host, jump string) { h.SSH.Jump = jump })),
		}),
		"capacity": field.Resources(&h.Capacity),
		"reserved": field.Resources(&h.Reserved),
		"supervisor": func(v yamlfile.Node) {
			h.Supervisor = inventory.Supervisor(v.OneOf(string(inventory.Systemd), string(inventory.Process)))
		},
		"status": func(v yamlfile.Node) {
			if v.String() != "" {
				h.Status = inventory.Status(v.OneOf(string(inventory.Cordoned), string(inventory.Draining), string(inventory.Maintenance), string(inventory.Offline)))
			}
		},
	}
	if _, isSpec := n.Get("service_type"); !isSpec {
		// In the output of "ceph orch host ls", it is what cephadm has observed.
		fields["status"] = field.Ignore
	}
	owner := "a host"
	if name, ok := n.Get("hostname"); ok {
		owner = "host " + name.String()
	}
	n.Map(r.withGaps(n, owner, fields, services.Gap{Keys: "oob", Why: "orchd does not manage hardware"}))
	h.Addr = cmp.Or(h.Addr, h.Name)
	field.Require(n, "hostname")
	if at, ok := n.Get("supervisor"); ok && h.Supervisor == inventory.Systemd && !h.SSH.Root() {
		at.Failf("systemd needs root or sudo")
	}
	if at, ok := n.Get("reserved"); ok && exceeds(h.Reserved, h.Capacity) {
		at.Failf("it is more than the capacity, which is %v", h.Capacity)
	}
	return h
}

func exceeds(reserved, capacity quantity.Resources) bool {
	return capacity.CPU > 0 && reserved.CPU > capacity.CPU || capacity.Memory > 0 && reserved.Memory > capacity.Memory
}

// alone checks one field on a host that is otherwise sound, so that its mistake gets its own line.
func alone(set func(*inventory.Host, string)) func(string) error {
	return func(text string) error {
		h := inventory.NewHost("host")
		set(&h, text)
		return h.Validate()
	}
}

// readLocation keeps keys other than rack and datacenter as labels, so that selectors see them.
func readLocation(n yamlfile.Node, h *inventory.Host) {
	n.Each(func(key, value yamlfile.Node) {
		switch key.String() {
		case inventory.KeyRack:
			field.Checked(&h.Rack, alone(func(h *inventory.Host, rack string) { h.Rack = rack }))(value)
		case inventory.KeyDatacenter:
			field.Checked(&h.Datacenter, alone(func(h *inventory.Host, name string) { h.Datacenter = name }))(value)
		default:
			if hint := words.DidYouMean(strings.ToLower(key.String()), places); hint != "" {
				key.Failf("unknown key %q%s; if it is meant, make it a label", key.String(), hint)
			}
			putLabel(value, h, key.String()+"="+value.String())
		}
	})
}

func readLabels(n yamlfile.Node, h *inventory.Host) {
	for _, item := range n.Items() {
		if !item.IsMap() {
			putLabel(item, h, item.String())
			continue
		}
		item.Each(func(key, value yamlfile.Node) { putLabel(value, h, key.String()+"="+value.String()) })
	}
}

func putLabel(n yamlfile.Node, h *inventory.Host, text string) {
	label, err := inventory.ParseLabel(strings.TrimSpace(text))
	if err != nil {
		n.Check(err)
		return
	}
	if label.Value != "" && slices.Contains(places, label.Key) {
		n.Failf("label %s would not place the host; write location: {%s: %s}", label, label.Key, label.Value)
	}
	if old, ok := h.Labels[label.Key]; ok && old != label.Value {
		n.Failf("label %s is given as both %q and %q", label.Key, old, label.Value)
	}
	if _, has := h.Labels[label.Key]; !has && len(h.Labels) == inventory.MaxLabels {
		n.Stopf("%v", inventory.ErrLabels)
		return
	}
	if h.Labels == nil {
		h.Labels = inventory.Labels{}
	}
	h.Labels[label.Key] = label.Value
}

func isRemoval(n yamlfile.Node, text string) bool {
	if strings.HasSuffix(text, "-") {
		n.Failf("taint %q ends in '-'; to remove a taint, leave it out", text)
	}
	return strings.HasSuffix(text, "-")
}
