package api

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	linksPath    = "/v1/ui/links"
	sessionsPath = "/v1/ui/sessions"
	linkTTL      = 5 * time.Minute
	sessionTTL   = 30 * 24 * time.Hour
	// sessionPurpose goes into each signature, so another value would log every browser out.
	sessionPurpose = "pass"
)

// sessionKind is also how a session's text begins.
type sessionKind string

const (
	// A login link is good only for getting a browser session.
	loginLink sessionKind = "orchd-link"
	// A browser session is good only for reading, so it cannot extend itself.
	browserSession sessionKind = "orchd-session"
)

// session is what a browser holds in place of a token. It is signed and not stored, and is void once its token is.
type session struct {
	kind sessionKind
	// token is the ID of the token behind it.
	token string
	// until ends it, and browserUntil the browser session that a login link is traded for.
	until, browserUntil time.Time
}

func (s session) sign(key pki.SealingKey) string {
	claims := fmt.Sprintf("%s.%s.%d.%d", s.kind, s.token, s.until.Unix(), s.browserUntil.Unix())
	return claims + "." + base64.RawURLEncoding.EncodeToString(key.Derive(sessionPurpose, claims))
}

func openSession(key pki.SealingKey, text string) (s session, genuine bool) {
	var until, browserUntil int64
	_, err := fmt.Sscan(strings.ReplaceAll(text, ".", " "), &s.kind, &s.token, &until, &browserUntil)
	s.until = time.Unix(until, 0).UTC()
	s.browserUntil = time.Unix(browserUntil, 0).UTC()
	return s, err == nil && hmac.Equal([]byte(s.sign(key)), []byte(text))
}

// claimsSession reports whether a credential has the form of a session, and not that of a token.
func claimsSession(credential string) bool {
	kind, _, _ := strings.Cut(credential, ".")
	return sessionKind(kind) == loginLink || sessionKind(kind) == browserSession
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

// admitSession is admitToken for a request with a session.
func (a *API) admitSession(state store.State, r *http.Request, needs store.Role, now time.Time) (session, huma.StatusError) {
	const again = "; orchctl ui prints a new link"
	key, err := state.Cluster.SealingKey(a.cfg.Sealing)
	if err != nil {
		return session{}, huma.Error503ServiceUnavailable(err.Error())
	}
	s, genuine := openSession(key, bearerOf(r))
	_, live := liveToken(state, s.token, now)
	switch {
	case !genuine:
		return s, huma.Error401Unauthorized("the login is cut short, is for another cluster, or is from before a rotation of the keys" + again)
	case now.After(s.until):
		return s, huma.Error401Unauthorized("the login expired at " + s.until.Format(time.RFC3339) + again)
	case !live:
		return s, huma.Error401Unauthorized("the token behind this login has expired or been revoked" + again)
	case s.kind == loginLink && r.URL.Path != sessionsPath:
		return s, huma.Error401Unauthorized("a link is good only for logging in to the web page")
	case s.kind == browserSession && (r.Method != http.MethodGet || needs != store.RoleViewer):
		return s, huma.Error403Forbidden("a browser's session may only read, with role viewer")
	}
	return s, nil
}

type linkInput struct {
	WriteParams
	Body apiv1.NewLink
}

func (a *API) routeSessions() {
	route(a, http.MethodPost, linksPath, "create-link", "Make a link that logs a browser in; answers without a leader too", a.createLink)
	route(a, http.MethodPost, sessionsPath, "create-session", "Trade a link or a token for a read-only session; answers without a leader too", a.createSession)
}

func (a *API) createLink(ctx context.Context, c call, in *linkInput) (apiv1.Link, error) {
	ttl := cmp.Or(time.Duration(in.Body.TTLSeconds)*time.Second, sessionTTL)
	token := c.caller.Token
	if c.caller.Trusted {
		// The socket needs no token, so one is made: without it, nothing could revoke the login.
		issued, err := c.control.CreateToken(ctx, c.caller, control.TokenRequest{Name: "ui-" + pki.NewID()[:8], Role: store.RoleViewer, TTL: ttl})
		if err != nil {
			return apiv1.Link{}, err
		}
		token = issued.ID
	}
	link := session{kind: loginLink, token: token, until: a.endOf(token, min(linkTTL, ttl)), browserUntil: a.endOf(token, ttl)}
	key, err := a.cfg.Store.State().Cluster.SealingKey(a.cfg.Sealing)
	if err != nil {
		return apiv1.Link{}, err
	}
	out := apiv1.Link{Secret: link.sign(key), Expires: link.until, SessionExpires: link.browserUntil}
	for _, m := range a.cfg.Store.Members() {
		if m.Name == a.cfg.Name {
			out.Server = m.Address
		}
	}
	return out, nil
}

func (a *API) createSession(_ context.Context, c call, _ *struct{}) (apiv1.Session, error) {
	if c.caller.Trusted {
		return apiv1.Session{}, huma.Error400BadRequest("a session needs a link or a token, and the local socket has neither")
	}
	until := cmp.Or(c.session.browserUntil, a.endOf(c.caller.Token, sessionTTL))
	s := session{kind: browserSession, token: c.caller.Token, until: until, browserUntil: until}
	key, err := a.cfg.Store.State().Cluster.SealingKey(a.cfg.Sealing)
	if err != nil {
		return apiv1.Session{}, err
	}
	return apiv1.Session{Secret: s.sign(key), Expires: until}, nil
}

// endOf is ttl from now, or the token's own end if that is sooner.
func (a *API) endOf(id string, ttl time.Duration) time.Time {
	end := time.Now().Add(ttl)
	if token, _ := liveToken(a.cfg.Store.State(), id, end); token.Expired(end) {
		end = token.Expires
	}
	return end.Truncate(time.Second).UTC()
}
