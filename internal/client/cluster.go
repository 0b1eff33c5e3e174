package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// Cluster lists the servers.
func (c *Client) Cluster(ctx context.Context) (apiv1.Cluster, error) {
	return get[apiv1.Cluster](ctx, c, "/v1/cluster", nil)
}

// Join trades the client's join token for the cluster's keys.
func (c *Client) Join(ctx context.Context, r apiv1.JoinRequest) (apiv1.JoinGrant, error) {
	return call[apiv1.JoinGrant](ctx, c, request{method: http.MethodPost, path: "/v1/cluster/join", body: r})
}

// Announce asks for a server's place in Raft.
func (c *Client) Announce(ctx context.Context, name string, a apiv1.Announcement) (apiv1.Announced, error) {
	return call[apiv1.Announced](ctx, c, request{method: http.MethodPut, path: named("cluster/servers", name), body: a})
}

// CreateJoinToken makes a token for a new server.
func (c *Client) CreateJoinToken(ctx context.Context, t apiv1.NewToken) (apiv1.IssuedToken, error) {
	return call[apiv1.IssuedToken](ctx, c, request{method: http.MethodPost, path: "/v1/cluster/join-tokens", body: t})
}

// CreateToken makes an API token.
func (c *Client) CreateToken(ctx context.Context, t apiv1.NewToken) (apiv1.IssuedToken, error) {
	return call[apiv1.IssuedToken](ctx, c, request{method: http.MethodPost, path: "/v1/tokens", body: t})
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) ([]apiv1.Token, error) {
	return get[[]apiv1.Token](ctx, c, "/v1/tokens", nil)
}

// RevokeToken revokes a token by ID or name, and lists the rest.
func (c *Client) RevokeToken(ctx context.Context, name string) ([]apiv1.Token, error) {
	return call[[]apiv1.Token](ctx, c, request{method: http.MethodDelete, path: named("tokens", name)})
}

const sshKeysPath = "/v1/ssh/keys"

// SSHKeys lists the login keys, the cluster's own first.
func (c *Client) SSHKeys(ctx context.Context) ([]apiv1.SSHKey, error) {
	return get[[]apiv1.SSHKey](ctx, c, sshKeysPath, nil)
}

// ImportSSHKey adds a login key, and lists them all.
func (c *Client) ImportSSHKey(ctx context.Context, key apiv1.NewSSHKey) ([]apiv1.SSHKey, error) {
	return call[[]apiv1.SSHKey](ctx, c, request{method: http.MethodPost, path: sshKeysPath, body: key})
}

// RemoveSSHKey forgets an imported key, and lists the rest.
func (c *Client) RemoveSSHKey(ctx context.Context, fingerprint string) ([]apiv1.SSHKey, error) {
	return call[[]apiv1.SSHKey](ctx, c, request{method: http.MethodDelete, path: sshKeysPath, query: url.Values{"fingerprint": {fingerprint}}})
}

// RotateSSHKey begins to replace the cluster's own key, or tries again where that has failed.
// With no type, the new key has that of the old.
func (c *Client) RotateSSHKey(ctx context.Context, kind string) (apiv1.Rotation, error) {
	return call[apiv1.Rotation](ctx, c, request{method: http.MethodPost, path: "/v1/ssh/rotation", query: url.Values{"type": {kind}}})
}

// Rotation says how far that has come.
func (c *Client) Rotation(ctx context.Context) (apiv1.Rotation, error) {
	return get[apiv1.Rotation](ctx, c, "/v1/ssh/rotation", nil)
}

// SSHPolicy returns the policy, after setting it if one is given.
func (c *Client) SSHPolicy(ctx context.Context, set *apiv1.SSHPolicy) (apiv1.SSHPolicy, error) {
	if set == nil {
		return get[apiv1.SSHPolicy](ctx, c, "/v1/ssh/policy", nil)
	}
	return call[apiv1.SSHPolicy](ctx, c, request{method: http.MethodPut, path: "/v1/ssh/policy", body: set})
}

// RemoveServer takes a server out of the cluster.
func (c *Client) RemoveServer(ctx context.Context, name string) (apiv1.Cluster, error) {
	return call[apiv1.Cluster](ctx, c, request{method: http.MethodDelete, path: named("cluster/servers", name)})
}

// TransferLeader returns once the named server leads, or without a name, another one.
func (c *Client) TransferLeader(ctx context.Context, to string) (apiv1.Cluster, error) {
	return call[apiv1.Cluster](ctx, c, request{method: http.MethodPost, path: "/v1/cluster/transfer-leader", body: apiv1.Transfer{To: to}})
}

// Audit lists the last entries of the audit trail, or with 0, all.
func (c *Client) Audit(ctx context.Context, last int) ([]apiv1.AuditEntry, error) {
	return get[[]apiv1.AuditEntry](ctx, c, "/v1/audit", url.Values{"last": {strconv.Itoa(last)}})
}

// Backup fills the file, from its start for each server that is tried.
func (c *Client) Backup(ctx context.Context, file *os.File) error {
	return c.stream(ctx, request{method: http.MethodGet, path: "/v1/cluster/backup"}, func(answer io.Reader) error {
		if err := file.Truncate(0); err != nil {
			return final(err)
		}
		_, err := io.Copy(io.NewOffsetWriter(file, 0), answer)
		if _, local := errors.AsType[*fs.PathError](err); local {
			return final(err)
		}
		return err
	})
}
