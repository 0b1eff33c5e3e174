package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const joinTokenTTL = time.Hour

// TokenRequest asks for a token.
type TokenRequest struct {
	// Name is optional, and unique among the tokens that have not expired.
	Name string
	Role store.Role
	TTL  time.Duration
}

// IssuedToken is a new token with all that a client needs to use it.
type IssuedToken struct {
	store.Token
	Secret string
	// Servers has their addresses, and CA the certificate that signs theirs.
	Servers []string
	CA      string
}

// Tokens lists those that have not expired, oldest first.
func Tokens(state store.State, now time.Time) []store.Token {
	tokens := state.Tokens.Where(func(t store.Token) bool { return !t.Expired(now) })
	slices.SortFunc(tokens, func(a, b store.Token) int { return a.Created.Compare(b.Created) })
	return tokens
}

// CreateToken makes an API token. By default it has role admin and never expires.
func (c *Control) CreateToken(ctx context.Context, caller Caller, req TokenRequest) (IssuedToken, error) {
	req.Role = cmp.Or(req.Role, store.RoleAdmin)
	return c.issueToken(ctx, caller, req)
}

// CreateJoinToken makes a token with which a server can join, by default for an hour.
// Its secret also says where the servers are and how to recognise them.
func (c *Control) CreateJoinToken(ctx context.Context, caller Caller, req TokenRequest) (IssuedToken, error) {
	if req.Role != "" {
		return IssuedToken{}, invalidf("a join token takes no role")
	}
	issued, err := c.issueToken(ctx, caller, TokenRequest{Name: req.Name, Role: store.RoleJoin, TTL: cmp.Or(req.TTL, joinTokenTTL)})
	if err != nil {
		return IssuedToken{}, err
	}
	ca, err := pki.ParseCert(issued.CA)
	if err != nil {
		return IssuedToken{}, err
	}
	issued.Secret = pki.JoinToken{Servers: issued.Servers, CAPin: pki.Pin(ca), Secret: issued.Secret}.Encode()
	return issued, nil
}

// issueToken derives the secret from the idempotency key, so that a retry gets it again though only its hash is stored.
func (c *Control) issueToken(ctx context.Context, caller Caller, req TokenRequest) (IssuedToken, error) {
	seed := cmp.Or(caller.IdempotencyKey, rand.Text())
	id, err := c.write(ctx, caller, func(tx *transaction) error {
		for t := range tx.Tokens.All() {
			if t.Expired(tx.now) {
				tx.Tokens.Delete(t.Key())
			} else if req.Name != "" && t.Name == req.Name {
				return invalidf("there is a token named %s already", req.Name)
			}
		}
		key, err := tx.sealingKey()
		if err != nil {
			return err
		}
		token := store.Token{ID: pki.NewID(), Name: req.Name, Role: req.Role, Created: tx.now.UTC()}
		token.Hash = pki.Hash(key.TokenSecret(token.ID, seed))
		if req.TTL > 0 {
			token.Expires = token.Created.Add(req.TTL)
		}
		tx.subject = token.ID
		tx.Tokens.Put(token)
		tx.record(store.Event{Type: "TokenCreated", Message: string(req.Role) + " token " + cmp.Or(token.Name, token.ID)})
		return nil
	})
	if err != nil {
		return IssuedToken{}, err
	}
	state := c.cfg.Store.State()
	key, err := state.Cluster.SealingKey(c.cfg.Sealing)
	if err != nil {
		return IssuedToken{}, err
	}
	secret := key.TokenSecret(id, seed)
	token, live := state.Tokens.Get(pki.Hash(secret))
	if !live {
		return IssuedToken{}, conflictf("token %s was made, but it has been revoked or the keys have been rotated since; make another", id)
	}
	access := c.Access()
	return IssuedToken{Token: token, Secret: secret, Servers: access.Servers, CA: access.CA}, nil
}

// RevokeToken deletes the token with the ID or name.
func (c *Control) RevokeToken(ctx context.Context, caller Caller, idOrName string) error {
	_, err := c.write(ctx, caller, func(tx *transaction) error {
		found := tx.Tokens.Where(func(t store.Token) bool { return t.ID == idOrName || t.Name == idOrName })
		if len(found) == 0 {
			return notFound("token", idOrName, nil)
		}
		tx.subject = found[0].ID
		tx.Tokens.Delete(found[0].Key())
		tx.record(store.Event{Type: "TokenRevoked", Message: "token " + idOrName})
		return nil
	})
	return err
}
