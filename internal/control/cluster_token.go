package control

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
)

// A driver may give its cluster a token, with which that changes its own services and nothing else.

// Access returns what a client needs to find and trust the servers.
func (c *Control) Access() services.Access {
	return services.Access{Servers: mapSlice(c.cfg.Store.Members(), func(m store.Member) string { return m.Address }), CA: c.caOf(c.cfg.Store.State()).CertPEM}
}

// IssueClusterToken makes one in place of any earlier one of the cluster, and returns its secret.
func (c *Control) IssueClusterToken(ctx context.Context, name, cluster string) (secret string, err error) {
	if cluster == "" {
		return "", invalidf("token %s names no cluster, so nothing would limit it", name)
	}
	token := store.Token{ID: pki.NewID(), Name: name, Role: store.RoleCluster, Cluster: cluster}
	_, err = c.write(ctx, Caller{Actor: "the driver of " + cluster, Action: "create-token"}, func(tx *transaction) error {
		for other := range tx.Tokens.All() {
			if other.Cluster == cluster {
				tx.Tokens.Delete(other.Key())
			} else if other.Name == name {
				return invalidf("there is a token named %s already; revoke it", name)
			}
		}
		key, err := tx.sealingKey()
		if err != nil {
			return err
		}
		secret = key.TokenSecret(token.ID, rand.Text())
		token.Hash = pki.Hash(secret)
		token.Created = tx.now.UTC()
		tx.subject = token.ID
		tx.Tokens.Put(token)
		tx.record(store.Event{Type: "TokenCreated", Message: "token " + name + ", for the services of " + cluster})
		return nil
	})
	return secret, err
}

// revokeTokenOf does nothing unless the service stands for a cluster that has one.
func (tx *transaction) revokeTokenOf(service string) {
	for _, token := range tx.Tokens.Where(func(t store.Token) bool { return t.Cluster == service }) {
		tx.Tokens.Delete(token.Key())
		tx.record(store.Event{Type: "TokenRevoked", Message: "token " + token.Name + ", with the purge of " + service})
	}
}

func (c Caller) beyondItsCluster(what string) error {
	return errorf(Forbidden, "this token may change only the services of %s, and so cannot %s", c.Cluster, what)
}

// checkMayApply comes before any login, question to a driver or copy of an artifact. It refuses even
// a secret that has the stated value already, since the answer would tell the caller that value.
func (c Caller) checkMayApply(state store.State, set specfile.Set) error {
	if c.Cluster != "" && len(set.Hosts)+len(set.Secrets) > 0 {
		return c.beyondItsCluster("change hosts or secrets")
	}
	for _, svc := range set.Services {
		stored, _ := state.Service(svc.Value.Name())
		if err := c.checkMayChange(stored, svc.Value); err != nil {
			return err
		}
	}
	return nil
}

// checkMayChange refuses a service outside the caller's cluster, and one that would be handed a secret which it does not have yet.
func (c Caller) checkMayChange(stored, svc spec.Service) error {
	if c.Cluster == "" {
		return nil
	}
	wasOutside := stored.Config != nil && stored.Traits().Cluster != c.Cluster
	isOutside := svc.Traits().Cluster != c.Cluster || svc.StandsForCluster()
	isNewSecret := func(name string) bool { return !slices.Contains(stored.Secrets(), name) }
	switch {
	case wasOutside || isOutside:
		return c.beyondItsCluster("change " + svc.Name())
	case slices.ContainsFunc(svc.Secrets(), isNewSecret):
		return c.beyondItsCluster("give " + svc.Name() + " a secret")
	case svc.Purge && !stored.Purge, svc.SkipHooks && !stored.SkipHooks:
		return c.beyondItsCluster("purge or skip hooks")
	}
	return nil
}

// checkWithinCluster is the last word on a write by a cluster's token, whichever verb has made it.
func (tx *transaction) checkWithinCluster() error {
	switch {
	case tx.caller.Cluster == "":
		return nil
	case tx.opts.AcceptDowntime:
		return tx.caller.beyondItsCluster("accept downtime")
	case !tx.Hosts.Same(tx.base.Hosts) || !tx.Secrets.Same(tx.base.Secrets):
		return tx.caller.beyondItsCluster("change hosts or secrets")
	}
	changed := mapSlice(tx.Services.ChangedFrom(tx.base.Services), spec.Service.Name)
	for _, name := range slices.Concat(changed, tx.services) {
		stored, _ := tx.base.Service(name)
		svc, _ := tx.Service(name)
		if err := tx.caller.checkMayChange(stored, svc); err != nil {
			return err
		}
	}
	return nil
}
