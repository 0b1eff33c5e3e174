package ceph

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path"
	"reflect"
	"strconv"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const (
	rgwProgram = "radosgw"
	tlsFile    = "tls.pem"
)

var rgwCaps = []string{"mon", "allow *", "mgr", "allow rw", "osd", "allow rwx tag rgw *=*"}

// RGW drives Ceph's object gateways. A service serves one zone.
type RGW struct{ base }

// Render implements services.Driver.
func (RGW) Render(scope *services.Scope) (spec.Process, error) {
	p := render(scope.Target)
	p.Command = foreground(scope.Target, rgwProgram, "-n", entity(scope.Daemon.Name))
	p.Health = rgwCheck(scope.Service, scope.Target)
	scope.ReadsAtStart(scope.Service.Secrets()...)
	return p, nil
}

// Admit implements services.Admitter.
func (RGW) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	return svc, admit(ctx, fleet, &svc, stored, func(ctx context.Context) (err error) {
		if svc.ID == "" {
			return errors.New("an rgw service needs a name")
		}
		if stored == nil || !reflect.DeepEqual(stored.RevisionConfig(), svc.RevisionConfig()) {
			_, err = findSite(ctx, fleet, rgwConfig(svc))
		}
		return err
	})
}

// Provision implements services.Provisioner.
func (RGW) Provision(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	pem, err := readTLS(fleet, rgwConfig(svc).TLSSecret)
	if err := errors.Join(err, checkNetworks(svc, targets)); err != nil {
		return nil, err
	}
	site, err := findSite(ctx, fleet, rgwConfig(svc))
	if err == nil && site.missing {
		err = site.create(ctx, fleet)
	}
	if err != nil {
		return nil, err
	}
	keys, err := prepare(ctx, fleet, targets, rgwCaps)
	for _, t := range targets {
		p := keys.process(t, cephUser, append(site.settings(), "rgw_frontends = "+frontend(svc, t))...)
		if pem != "" {
			p.Files = append(p.Files, spec.File{Path: tlsFile, Content: pem, Mode: 0o600, Owner: cephUser})
		}
		processes = append(processes, p)
	}
	return processes, err
}

func readTLS(fleet services.Fleet, secret string) (pem string, err error) {
	if secret == "" {
		return "", nil
	}
	if pem, err = fleet.Secret(secret); err != nil {
		return "", err
	}
	if _, err := tls.X509KeyPair([]byte(pem), []byte(pem)); err != nil {
		return "", fmt.Errorf("secret %s has to hold a certificate and its unencrypted key, as PEM: %w", secret, err)
	}
	return pem, nil
}

func frontend(svc spec.Service, t services.Target) string {
	port, only, _ := listenOn(svc, t)
	listen := "port=" + strconv.Itoa(port)
	if only != "" {
		listen = "endpoint=" + net.JoinHostPort(only, strconv.Itoa(port))
	}
	if rgwConfig(svc).TLSSecret != "" {
		return "beast ssl_" + listen + " ssl_certificate=" + path.Join(t.Dir(), tlsFile)
	}
	return "beast " + listen
}

// rgwCheck is an anonymous request, which gets an empty list of buckets.
// A gateway that has DNS names takes any other name in the Host header for a bucket, but never an IP address.
func rgwCheck(svc spec.Service, t services.Target) spec.Check {
	port, _, reach := listenOn(svc, t)
	scheme := "http://"
	if rgwConfig(svc).TLSSecret != "" {
		scheme = "https://"
	}
	return spec.Check{HTTP: scheme + net.JoinHostPort(reach, strconv.Itoa(port)) + "/", HostHeader: "127.0.0.1"}
}

// Health implements services.HealthReporter. The managers drop a gateway from their map after a minute of silence.
func (RGW) Health(ctx context.Context, fleet services.Fleet) (map[string]spec.Health, error) {
	var dump serviceMap
	err := askCeph(ctx, fleet, []command{{"service", "dump"}}, &dump)
	health := map[string]spec.Health{}
	for _, g := range dump.gateways() {
		health[TypeRGW+"."+g.ID] = spec.Health{Alive: true}
	}
	return health, err
}

// OkToStop implements services.StopChecker. Ceph has no say in a gateway's stop.
func (RGW) OkToStop(context.Context, services.Fleet, []services.Member) error { return nil }

// Release implements services.Provisioner. The zone and its objects stay.
func (RGW) Release(ctx context.Context, fleet services.Fleet, _ spec.Service, daemons []services.Gone) error {
	return deleteKeys(ctx, fleet, daemons)
}
