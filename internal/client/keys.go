package client

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
)

const keysPath = "/v1/cluster/keys"

// Keys names the cluster's keys, and says which servers have them.
func (c *Client) Keys(ctx context.Context) (apiv1.Keys, error) {
	return get[apiv1.Keys](ctx, c, keysPath, nil)
}

// PrepareKeys has the leader make the keys of a rotation.
func (c *Client) PrepareKeys(ctx context.Context, keys apiv1.NewKeys, o ChangeOptions) (apiv1.PreparedKeys, error) {
	return call[apiv1.PreparedKeys](ctx, c, request{method: http.MethodPost, path: keysPath + "/next", query: o.query(), body: keys})
}

// RotateKeys switches the cluster to the prepared keys. From then on, the client trusts their CA as well as its own.
func (c *Client) RotateKeys(ctx context.Context, prepared apiv1.PreparedKeys) (apiv1.Keys, error) {
	ca, err := pki.ParseCert(prepared.CA)
	if err != nil {
		return apiv1.Keys{}, err
	}
	if c.configFile != "" {
		c.Close()
		c.http = &http.Client{Transport: NewTransport(pki.ClientTLS(append(slices.Clone(c.cas), ca)...))}
	}
	body := apiv1.KeyRotation{CAFingerprint: prepared.CAFingerprint}
	return call[apiv1.Keys](ctx, c, request{method: http.MethodPost, path: keysPath + "/rotation", body: body})
}

// ConfigFile returns the file that the client was opened with, and the CAs that this had then. A local socket has neither.
func (c *Client) ConfigFile() (path, ca string) {
	for _, cert := range c.cas {
		ca += pki.EncodeCert(cert.Raw)
	}
	return c.configFile, ca
}

// FetchCA gets the CA with the pin from a server that has a certificate from it. It sends no token.
func (c *Client) FetchCA(ctx context.Context, pin string) (string, error) {
	var found atomic.Pointer[x509.Certificate]
	anonymous := New(c.servers, pki.FindCA(pin, found.Store), "")
	defer anonymous.Close()
	if _, err := get[apiv1.Health](ctx, anonymous, "/v1/health", nil); err != nil {
		return "", err
	}
	return pki.EncodeCert(found.Load().Raw), nil
}

// SaveCA replaces the ca of a config file, all at once. The file keeps its other keys, its comments, its mode and its owner.
func SaveCA(path, ca string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, err = replaceCA(text, ca)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(info.Mode().Perm()), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake
	if _, err := file.Write(text); err != nil {
		return err
	}
	// Under sudo, the file would otherwise become root's.
	if owner, known := info.Sys().(*syscall.Stat_t); known && os.Geteuid() == 0 {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return file.CloseAtomicallyReplace()
}

// replaceCA reads its result back, since a file that orchctl cannot read would lose the token.
func replaceCA(text []byte, ca string) ([]byte, error) {
	var before, after Config
	var document yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &before), yaml.Unmarshal(text, &document)); err != nil {
		return nil, err
	}
	for _, root := range document.Content {
		for i := 0; root.Kind == yaml.MappingNode && i+1 < len(root.Content); i += 2 {
			if root.Content[i].Value == "ca" {
				root.Content[i+1] = &yaml.Node{Kind: yaml.ScalarNode, Value: ca}
			}
		}
	}
	edited, err := yaml.Marshal(&document)
	if err == nil {
		err = yaml.NewDecoder(bytes.NewReader(edited)).Decode(&after)
	}
	if err != nil || after.CA != ca || after.Token != before.Token || !slices.Equal(after.Servers, before.Servers) {
		return nil, errors.New("its ca cannot be replaced; edit it by hand")
	}
	return edited, nil
}
