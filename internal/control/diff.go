package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/yamlfile"
)

// Diff is a dry run of Apply that a viewer may ask for. It contacts no host, asks no driver about its cluster,
// and renders templates with a stand-in for every secret, so that no answer depends on a value.
func (c *Control) Diff(ctx context.Context, caller Caller, req ApplyRequest) (Result, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return Result{}, err
	}
	state := view.State
	set, err := req.read(state)
	if err != nil {
		return Result{}, err
	}
	// It writes nothing, so a cluster's token needs no limit.
	caller.Cluster = ""
	tx := c.begin(caller, Options{DryRun: true}, view, &state)
	tx.blind = true
	hosts, err := tx.assumeHosts(set.Hosts)
	if err != nil {
		return Result{}, err
	}
	if err := tx.apply(req, set, hosts); err != nil {
		return Result{}, err
	}
	if err := tx.judge(); err != nil {
		return Result{}, err
	}
	result := tx.result()
	tx.addRemarks(&result.Plan)
	result.Changed = len(result.Plan.Diff) > 0 || !tx.Secrets.Same(tx.base.Secrets)
	return result, nil
}

// assumeHosts stands in for the logins of an apply. It takes each new host to answer.
func (tx *transaction) assumeHosts(given []specfile.At[inventory.Host]) (hosts []checkedHost, err error) {
	for _, each := range given {
		old, enrolled := tx.Host(each.Value.Name)
		h := withFindingsOf(*tx.State, old, each.Value)
		fingerprint, err := parseHostKey(each.Value.SSH.HostKey)
		if err != nil {
			return nil, at(each.Position, err)
		}
		if fingerprint != "" && fingerprint != pki.Fingerprint(h.SSH.HostKey) {
			h.SSH.HostKey = each.Value.SSH.HostKey
		}
		if !enrolled {
			tx.assumeOnline(inventory.Checked{Host: h})
			tx.warnf("%s is new, and has not been contacted", h.Name)
		}
		hosts = append(hosts, checkedHost{Checked: inventory.Checked{Host: h}})
	}
	return hosts, nil
}

// blindSecrets has the same stand-in for each secret that exists.
type blindSecrets struct{ vault *store.Vault }

func (s blindSecrets) Value(name string) (string, error) {
	_, err := s.vault.Value(name)
	return "<secret>", err
}

func (blindSecrets) Redact(_, text string) string { return text }

func (tx *transaction) secretsOf(vault *store.Vault) services.Secrets {
	if tx.blind {
		return blindSecrets{vault}
	}
	return vault
}

// masked takes the secrets out of a template's error. A blind one has none, and a mask would confirm a guess.
func (tx *transaction) masked(err error) error {
	if tx.blind {
		return err
	}
	return errors.New(tx.vault.Mask(err.Error()))
}

// diffSpecs compares templates, not what they render to, so it holds no secret.
func diffSpecs(base, state store.State) []string {
	hosts := diffTable("host ", base.Hosts, state.Hosts, hostText)
	return append(hosts, diffTable("", base.Services, state.Services, serviceText)...)
}

// hostText has the status too, which an export leaves out and a spec may state.
func hostText(h inventory.Host) string {
	text := yamlOf(specfile.ForHost(h))
	if h.Status != "" {
		text += fmt.Sprintf("status: %s\n", h.Status)
	}
	return text
}

// serviceText is empty for one that is deleted.
func serviceText(svc spec.Service) string {
	if svc.Deleting {
		return ""
	}
	text := exportText(svc)
	if svc.Set != "" {
		text += "# in set " + svc.Set + "\n"
	}
	return text
}

// diffTable covers the rows that are new or changed.
func diffTable[T store.Row](prefix string, base, now store.Table[T], text func(T) string) (lines []string) {
	for _, row := range now.ChangedFrom(base) {
		before := ""
		if old, existed := base.Get(row.Key()); existed {
			before = text(old)
		}
		lines = append(lines, diffLines(prefix+row.Key(), before, text(row))...)
	}
	return lines
}

// diffLines is a unified diff without its first line, which only says "diff".
func diffLines(name, before, after string) []string {
	text := string(diff.Diff(name, []byte(before), name, []byte(after)))
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")[1:]
}

func yamlOf(document specfile.Document) string {
	text, _ := yamlfile.Marshal(document) // it holds only what has been read from YAML
	return string(text)
}
