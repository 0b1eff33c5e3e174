package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// answerWait is how long a registry may take to begin an answer.
const answerWait = 30 * time.Second

// Pull reads an image's manifests with the login that docker or podman has stored, and pins its Ref by digest.
// A layer is downloaded only when it is opened. With no architectures, it takes all that a host can have.
func Pull(ctx context.Context, ref string, architectures []string) (Image, error) {
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return Image{}, fmt.Errorf("%q is not a reference such as registry.example.com/web:1.2", ref)
	}
	image, digest, err := pull(ctx, parsed, architectures)
	if err != nil {
		return Image{}, fmt.Errorf("cannot pull %s: %w", ref, explain(err, parsed.Context().RegistryStr()))
	}
	unpinned, _, _ := strings.Cut(ref, "@")
	image.Ref = unpinned + "@" + digest.String()
	return image, nil
}

func pull(ctx context.Context, ref name.Reference, architectures []string) (image Image, digest v1.Hash, err error) {
	direct := remote.DefaultTransport.(*http.Transport).Clone()
	direct.ResponseHeaderTimeout = answerWait
	puller, err := remote.NewPuller(remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(onlyTLS{direct}))
	if err != nil {
		return image, digest, err
	}
	top, err := puller.Get(ctx, ref)
	if err != nil {
		return image, digest, err
	}
	c := newCollector(architectures)
	c.open = func(d v1.Descriptor) (io.ReadCloser, error) {
		pinned := ref.Context().Digest(d.Digest.String())
		switch {
		case d.Digest == top.Digest:
			return io.NopCloser(bytes.NewReader(top.Manifest)), nil
		case d.MediaType.IsIndex() || d.MediaType.IsImage():
			manifest, err := puller.Get(ctx, pinned)
			if err != nil {
				return nil, err
			}
			return io.NopCloser(bytes.NewReader(manifest.Manifest)), nil
		}
		layer, err := puller.Layer(ctx, pinned)
		if err != nil {
			return nil, err
		}
		return layer.Compressed()
	}
	if err := c.add(top.Descriptor); err != nil {
		return image, digest, err
	}
	image, err = c.image(architectures)
	return image, top.Digest, err
}

// onlyTLS refuses plain HTTP beyond this machine. The library would fall back to it for any private address, and send the login.
type onlyTLS struct{ http.RoundTripper }

func (t onlyTLS) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if addr, _ := netip.ParseAddr(host); request.URL.Scheme != "https" && host != "localhost" && !addr.IsLoopback() {
		return nil, errors.New("a registry on another machine needs TLS")
	}
	return t.RoundTripper.RoundTrip(request)
}

func explain(err error, registry string) error {
	answer, answered := errors.AsType[*transport.Error](err)
	switch {
	case !answered:
		return err
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return fmt.Errorf("the registry refuses access, or has no such image; check the name, and run docker login %s", registry)
	case answer.StatusCode == http.StatusNotFound:
		return errors.New("the registry has no such image or tag")
	}
	return err
}
