package supervisor

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// This file has the lines of a unit that confine a daemon. A command that starts with "+", as orchd's own do, is
// exempt from most of them, but not from the mounts.

// rootCapabilities are what an image that runs as root needs to prepare its folders, start workers as another user, and signal them.
var rootCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID"}

// protection is a line of strict isolation, and the capability that it would make useless, if there is one.
type protection struct{ line, unless string }

var protections = []protection{
	{line: "NoNewPrivileges=yes"},
	{line: "PrivateDevices=yes", unless: "SYS_RAWIO"},
	{line: "TemporaryFileSystem=/dev/shm:mode=1777,nosuid,nodev"},
	{line: "ProtectClock=yes", unless: "SYS_TIME"},
	{line: "ProtectControlGroups=yes"},
	{line: "ProtectHostname=yes"},
	{line: "ProtectKernelLogs=yes", unless: "SYSLOG"},
	{line: "ProtectKernelModules=yes", unless: "SYS_MODULE"},
	{line: "ProtectKernelTunables=yes"},
	{line: "ProtectProc=invisible", unless: "SYS_PTRACE"},
	{line: "LockPersonality=yes"},
	{line: "RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK"},
	{line: "RestrictNamespaces=yes"},
	{line: "RestrictRealtime=yes", unless: "SYS_NICE"},
	{line: "RestrictSUIDSGID=yes"},
	{line: "SystemCallArchitectures=native"},
	{line: "SystemCallErrorNumber=EPERM"},
	// With Landlock, a process can only give rights up.
	{line: "SystemCallFilter=@system-service landlock_create_ruleset landlock_add_rule landlock_restrict_self"},
}

// allowances let through what a capability is for.
var allowances = map[string]string{
	"BPF":        "SystemCallFilter=bpf",
	"NET_RAW":    "RestrictAddressFamilies=AF_PACKET",
	"PERFMON":    "SystemCallFilter=perf_event_open",
	"SYSLOG":     "SystemCallFilter=syslog",
	"SYS_CHROOT": "SystemCallFilter=chroot",
	"SYS_MODULE": "SystemCallFilter=@module",
	"SYS_PTRACE": "SystemCallFilter=@debug",
	"SYS_RAWIO":  "SystemCallFilter=@raw-io",
	"SYS_TIME":   "SystemCallFilter=@clock",
}

func confinementOf(in hostapi.Install, host inventory.Host, platform spec.Platform) *wire.Confinement {
	p := in.Process
	c := &wire.Confinement{
		Groups: p.Groups, Capabilities: capabilityBits(p.Capabilities), Strict: p.Strict,
		Sandbox: userLine(p) + sandboxText(in.Daemon, host, p),
	}
	if p.InImage() {
		c.Image, c.RootCapabilities = imageMessage(in, platform), capabilityBits(rootCapabilities)
	}
	return c
}

func capabilityBits(names []string) (bits uint64) {
	for number, name := range spec.Capabilities {
		if slices.Contains(names, name) {
			bits |= 1 << number
		}
	}
	return bits
}

// hostUser is empty for an image. The host need not know its user, so its launcher changes to that.
func hostUser(p spec.Process) string {
	if p.InImage() {
		return ""
	}
	return p.User
}

func userLine(p spec.Process) string {
	if hostUser(p) == "" {
		return ""
	}
	return "User=" + p.User + "\n"
}

// sandboxText is empty for a daemon that is not confined.
func sandboxText(d spec.Daemon, host inventory.Host, p spec.Process) string {
	return sandboxOn(sources{folder: d.Dir(host), root: inRoot(d, host, "")}, d, host, p)
}

// sources are the folders of the host that a sandbox has in the places of the daemon's own folder and of its root's.
type sources struct{ folder, root string }

func sandboxOn(from sources, d spec.Daemon, host inventory.Host, p spec.Process) string {
	var lines []string
	switch {
	case p.InImage():
		lines = slices.Concat(imageLines(from, d, host), ownFolderLines(from, d, host, p))
	case p.Strict:
		lines = slices.Concat(privilegeLines(p), readOnlyHostLines(host, p), ownFolderLines(from, d, host, p))
	default:
		lines = privilegeLines(p)
	}
	if p.Strict {
		lines = append(lines, strictLines(p)...)
	}
	return strings.Join(append(lines, ""), "\n")
}

func privilegeLines(p spec.Process) (lines []string) {
	if len(p.Groups) > 0 {
		lines = append(lines, "SupplementaryGroups="+strings.Join(p.Groups, " "))
	}
	if len(p.Capabilities) > 0 {
		lines = append(lines, "AmbientCapabilities="+capabilityList(p.Capabilities))
	}
	return lines
}

func capabilityList(names []string) string {
	var prefixed []string
	for _, name := range spec.SortedSet(names) {
		prefixed = append(prefixed, "CAP_"+name)
	}
	return strings.Join(prefixed, " ")
}

func strictLines(p spec.Process) []string {
	capabilities := p.Capabilities
	if p.InImage() {
		// The launcher drops these unless the image's user is root.
		capabilities = slices.Concat(capabilities, rootCapabilities)
	}
	lines := []string{"CapabilityBoundingSet=" + capabilityList(capabilities)}
	for _, each := range protections {
		if !slices.Contains(p.Capabilities, each.unless) {
			lines = append(lines, each.line)
		}
	}
	for _, name := range p.Capabilities {
		if line, has := allowances[name]; has {
			lines = append(lines, line)
		}
	}
	return lines
}

// readOnlyHostLines also hide the other daemons' folders and data.
func readOnlyHostLines(host inventory.Host, p spec.Process) []string {
	lines := []string{
		"ProtectSystem=strict", "ProtectHome=tmpfs", "PrivateTmp=yes",
		// ProtectSystem leaves these out.
		"ReadOnlyPaths=/run -/dev/mqueue",
		fmt.Sprintf("TemporaryFileSystem=%[1]s/daemons:ro %[1]s/data:ro", host.Dir),
	}
	if p.User == "" || p.User == "root" {
		// Root owns these, and could have systemd run anything through its sockets.
		lines = append(lines, fmt.Sprintf("InaccessiblePaths=-/run/systemd/private -/run/dbus -/var/lib/orchd -%[1]s/run -%[1]s/artifacts -%[1]s/%s", host.Dir, wire.RootsFolder))
	}
	return lines
}

// bound is a path as BindPaths takes it.
func bound(source, target string) string {
	if source == target {
		return source
	}
	return source + ":" + target
}

func imageLines(from sources, d spec.Daemon, host inventory.Host) []string {
	return []string{
		"RootDirectory=" + path.Join(from.root, wire.RootFS),
		"RootDirectoryStartOnly=yes",
		"MountAPIVFS=yes",
		"BindPaths=" + path.Join(from.root, wire.RootRun) + ":/run",
		"BindReadOnlyPaths=-/etc/hosts -/etc/resolv.conf " + bound(path.Join(from.root, wire.Launcher), inRoot(d, host, wire.Launcher)),
	}
}

// ownFolderLines leave the daemon's folder writable for orchd's own commands alone. A data folder that is missing is for the guard to report.
func ownFolderLines(from sources, d spec.Daemon, host inventory.Host, p spec.Process) []string {
	lines := []string{"BindPaths=" + bound(from.folder, d.Dir(host)), "ReadOnlyPaths=+" + d.Dir(host)}
	bindData := "BindPaths=" + quotedUnitPath("-"+p.DataDir)
	switch {
	case p.Container.DataPath != "":
		lines = append(lines, bindData+":"+inRoot(d, host, wire.RootData))
	case p.DataDir != "":
		lines = append(lines, bindData)
	}
	return lines
}
