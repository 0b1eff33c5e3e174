package ansible

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/orchd/orchd/internal/sshconfig"
)

// unevaluated stands in for a Jinja expression, so that one in an option which does not matter does no harm.
const unevaluated = "{{}}"

var inventoryDir = regexp.MustCompile(`\{\{\s*inventory_dir\s*\}\}`)

// Fallback is how Ansible would reach a host where the host's own variables are silent.
type Fallback struct {
	User, Port, Jump Field
	// SSHConfig is the path of the file that ssh is given with -F, or "none".
	SSHConfig string
	// UnknownWay says which setting leads to the host in a way that orchd cannot follow, if one does.
	UnknownWay string
}

// fillLogin takes in the arguments that Ansible gives to ssh. They come in this order, and ssh uses the first value of each setting:
// ssh_args, the user and port, ssh_common_args, ssh_extra_args.
func (inv *Inventory) fillLogin(h *Host, v, config *vars) {
	h.Fallback.User = config[user].field()
	h.Fallback.Port = config[port].field()
	for _, s := range []slot{sshArgs, sshCommonArgs, sshExtraArgs, proxyCommand} {
		args := orConfig(s, v, config)
		if args == nil {
			continue
		}
		options, err := inv.parseArgs(s, args)
		if err != nil {
			h.Problems = append(h.Problems, args.source()+" "+err.Error())
			continue
		}
		h.takeOptions(options, args.source(), s == sshArgs)
	}
	if program := orConfig(sshExecutable, v, config); program != nil && program.text != "" && filepath.Base(program.text) != "ssh" {
		h.Fallback.UnknownWay = program.source() + " names a program other than ssh"
	}
}

func (h *Host) takeOptions(o sshconfig.CommandLine, source string, beatVariables bool) {
	given := func(what, text string) Field {
		if text == "" {
			return Field{}
		}
		return Field{Text: text, Source: "the " + what + " in " + source}
	}
	f := &h.Fallback
	if beatVariables {
		h.User = cmp.Or(given("user", o.User), h.User)
		h.Port = cmp.Or(given("port", o.Port), h.Port)
	}
	h.Addr = cmp.Or(given("HostName", o.HostName), h.Addr)
	f.User = cmp.Or(f.User, given("user", o.User))
	f.Port = cmp.Or(f.Port, given("port", o.Port))
	f.SSHConfig = cmp.Or(o.ConfigFile, f.SSHConfig)
	switch {
	case f.Jump.Text != "" || f.UnknownWay != "":
	case o.HasOtherProxy:
		f.UnknownWay = "the ProxyCommand in " + source + " is not of the form ssh -W %h:%p HOST"
	case strings.Contains(o.Jump, unevaluated):
		f.UnknownWay = "the jump host in " + source + " is a Jinja template, which orchd does not evaluate"
	default:
		f.Jump = given("jump host", o.Jump)
	}
}

// parseArgs returns an error that completes a sentence about the variable.
func (inv *Inventory) parseArgs(s slot, args *value) (sshconfig.CommandLine, error) {
	if args.flaw != "" && (args.flaw != templated || args.text == "") {
		return sshconfig.CommandLine{}, args.flaw
	}
	text := inventoryDir.ReplaceAllLiteralString(args.text, cmp.Or(inv.Dir, unevaluated))
	text = strings.TrimSpace(jinjaBlock.ReplaceAllLiteralString(text, unevaluated))
	if text == "" {
		return sshconfig.CommandLine{}, nil
	}
	words, err := []string{"-o", "ProxyCommand=" + text}, error(nil)
	if s != proxyCommand {
		words, err = splitWords(text)
	}
	if err != nil {
		return sshconfig.CommandLine{}, fmt.Errorf("is malformed: %w", err)
	}
	options, err := sshconfig.ParseOptions(words)
	if args.flaw == templated && (err != nil || strings.Contains(options.HostName+options.User+options.Port+options.ConfigFile, unevaluated)) {
		return options, templated
	}
	if err == nil && options.ConfigFile != "" {
		options.ConfigFile, err = inv.findSSHConfig(options.ConfigFile)
	}
	return options, err
}

// findSSHConfig takes a relative path from the working folder, as ssh does, or else from the inventory's.
func (inv *Inventory) findSSHConfig(path string) (string, error) {
	if path == "none" || path == os.DevNull {
		return "none", nil
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome && inv.Getenv != nil {
		path = filepath.Join(inv.Getenv("HOME"), rest)
	}
	for _, candidate := range []string{path, filepath.Join(inv.Dir, path)} {
		if _, err := os.Stat(candidate); err == nil {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("has -F %.200q, which is not there; run this from the folder in which you run Ansible", path)
}
