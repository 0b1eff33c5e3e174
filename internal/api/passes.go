package api

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	linksPath    = "/v1/ui/links"
	sessionsPath = "/v1/ui/sessions"
	linkTTL      = 5 * time.Minute
	sessionTTL   = 30 * 24 * time.Hour
)

// passKind is also how a pass's text begins.
type passKind string

const (
	// A link is good only for getting a session.
	linkPass passKind = "orchd-link"
	// A session is good only for reading, so it cannot extend itself.
	sessionPass passKind = "orchd-session"
)

// pass is what a browser holds in place of a token. It is signed and not stored, and is void once its token is.
type pass struct {
	kind  passKind
	token string
	// until ends this pass, and sessionUntil the session that a link is traded for.
	until, sessionUntil time.Time
}

func (p pass) sign(key pki.SealingKey) string {
	claims := fmt.Sprintf("%s.%s.%d.%d", p.kind, p.token, p.until.Unix(), p.sessionUntil.Unix())
	return claims + "." + base64.RawURLEncoding.EncodeToString(key.Derive("pass", claims))
}

func openPass(key pki.SealingKey, text string) (p pass, genuine bool) {
	var until, sessionUntil int64
	_, err := fmt.Sscan(strings.ReplaceAll(text, ".", " "), &p.kind, &p.token, &until, &sessionUntil)
	p.until, p.sessionUntil = time.Unix(until, 0).UTC(), time.Unix(sessionUntil, 0).UTC()
	return p, err == nil && hmac.Equal([]byte(p.sign(key)), []byte(text))
}

// passIn returns the request's credential if that claims to be a pass.
func passIn(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if kind, _, _ := strings.Cut(secret, "."); strings.EqualFold(scheme, "Bearer") && slices.Contains([]passKind{linkPass, sessionPass}, passKind(kind)) {
		return secret
	}
	return ""
}

// liveToken finds a token that has neither expired nor been revoked.
func liveToken(state store.State, id string, now time.Time) (store.Token, bool) {
	for t := range state.Tokens.All() {
		if t.ID == id {
			return t, !t.Expired(now)
		}
	}
	return store.Token{}, false
}

// admitPass is findToken for a request with a pass.
func (a *API) admitPass(state store.State, r *http.Request, needs store.Role, now time.Time) (pass, huma.StatusError) {
	const again = "; orchctl ui prints a new link"
	p, genuine := openPass(a.cfg.Sealing, passIn(r))
	switch _, live := liveToken(state, p.token, now); {
	case !genuine:
		return p, huma.Error401Unauthorized("the login is cut short, or is for another cluster" + again)
	case now.After(p.until):
		return p, huma.Error401Unauthorized("the login expired at " + p.until.Format(time.RFC3339) + again)
	case !live:
		return p, huma.Error401Unauthorized("the token behind this login has expired or been revoked" + again)
	case p.kind == linkPass && r.URL.Path != sessionsPath:
		return p, huma.Error401Unauthorized("a link is good only for logging in to the web page")
	case p.kind == sessionPass && (r.Method != http.MethodGet || needs != store.RoleViewer):
		return p, huma.Error403Forbidden("a browser's session may only read, with role viewer")
	}
	return p, nil
}

type linkInput struct {
	WriteParams
	Body apiv1.NewLink
}

func (a *API) routePasses() {
	route(a, http.MethodPost, linksPath, "create-link", "Make a link that logs a browser in; answers without a leader too", a.createLink)
	route(a, http.MethodPost, sessionsPath, "create-session", "Trade a link or a token for a read-only session; answers without a leader too", a.createSession)
}

func (a *API) createLink(ctx context.Context, in *linkInput) (out apiv1.Link, err error) {
	c, ttl := callOf(ctx), cmp.Or(time.Duration(in.Body.TTLSeconds)*time.Second, sessionTTL)
	if c.trusted {
		// The socket needs no token, so one is made: without it, nothing could revoke the login.
		token, err := a.issue(ctx, store.RoleViewer, apiv1.NewToken{Name: "ui-" + pki.NewID()[:8]}, ttl)
		if err != nil {
			return out, err
		}
		c.token = token.ID
	}
	link := pass{kind: linkPass, token: c.token, until: a.endOf(c.token, min(linkTTL, ttl)), sessionUntil: a.endOf(c.token, ttl)}
	out = apiv1.Link{Secret: link.sign(a.cfg.Sealing), Expires: link.until, SessionExpires: link.sessionUntil}
	for _, m := range a.cfg.Store.Members() {
		if m.Name == a.cfg.Name {
			out.Server = m.Address
		}
	}
	return out, nil
}

func (a *API) createSession(ctx context.Context, _ *struct{}) (apiv1.Session, error) {
	c := callOf(ctx)
	if c.trusted {
		return apiv1.Session{}, invalidf("a session needs a link or a token, and the local socket has neither")
	}
	until := cmp.Or(c.pass.sessionUntil, a.endOf(c.token, sessionTTL))
	return apiv1.Session{Secret: pass{sessionPass, c.token, until, until}.sign(a.cfg.Sealing), Expires: until}, nil
}

// endOf is ttl from now, or the token's own end if that is sooner.
func (a *API) endOf(id string, ttl time.Duration) time.Time {
	end := time.Now().Add(ttl)
	if token, _ := liveToken(a.cfg.Store.State(), id, end); token.Expired(end) {
		end = token.Expires
	}
	return end.Truncate(time.Second).UTC()
}
