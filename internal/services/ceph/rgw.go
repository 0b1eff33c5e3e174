package ceph

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"reflect"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const (
	rgwProgram = "radosgw"
	tlsFile    = "tls.pem"
	// gatewayDeadline allows for making pools at a first start, and for an NFS grace period.
	gatewayDeadline = 5 * time.Minute
)

var rgwCaps = []string{"mon", "allow *", "mgr", "allow rw", "osd", "allow rwx tag rgw *=*"}

// RGW drives Ceph's object gateways. A service serves one zone.
type RGW struct{ base }

// Traits implements services.Driver.
func (RGW) Traits() services.Traits {
	return services.Traits{Program: rgwProgram, Deadline: gatewayDeadline, Checked: true}
}

// Admit implements services.Driver.
func (RGW) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	return svc, admit(ctx, fleet, &svc, stored, func(ctx context.Context) (err error) {
		if svc.ID == "" {
			return errors.New("an rgw service needs a name")
		}
		if stored == nil || !reflect.DeepEqual(stored.Ceph, svc.Ceph) {
			_, err = findSite(ctx, fleet, svc.Ceph)
		}
		return err
	})
}

// Prepare implements services.Driver.
func (RGW) Prepare(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	pem, err := readTLS(fleet, svc.Ceph.TLSSecret)
	if err := errors.Join(err, checkNetworks(svc, targets)); err != nil {
		return nil, err
	}
	site, err := findSite(ctx, fleet, svc.Ceph)
	if err == nil && site.missing {
		err = site.create(ctx, fleet)
	}
	if err != nil {
		return nil, err
	}
	keys, err := prepare(ctx, fleet, targets, rgwCaps)
	for _, t := range targets {
		p := keys.process(t, cephUser, append(site.settings(), "rgw_frontends = "+frontend(svc, t))...)
		p.Command = foreground(t, rgwProgram, "-n", entity(t.Daemon.Name))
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
	if svc.Ceph.TLSSecret != "" {
		return "beast ssl_" + listen + " ssl_certificate=" + path.Join(t.Dir(), tlsFile)
	}
	return "beast " + listen
}

// Check implements services.Driver. An anonymous request gets an empty list of buckets.
// A gateway that has DNS names takes any other name in the Host header for a bucket, but never an IP address.
func (RGW) Check(svc spec.Service, t services.Target) spec.Check {
	port, _, reach := listenOn(svc, t)
	scheme := "http://"
	if svc.Ceph.TLSSecret != "" {
		scheme = "https://"
	}
	return spec.Check{HTTP: scheme + net.JoinHostPort(reach, strconv.Itoa(port)) + "/", HostHeader: "127.0.0.1"}
}

// Observe implements services.Driver. The managers drop a gateway from their map after a minute of silence.
func (RGW) Observe(ctx context.Context, fleet services.Fleet) (map[string]services.Health, error) {
	var dump struct {
		Services struct {
			RGW struct {
				Daemons map[string]json.RawMessage `json:"daemons"`
			} `json:"rgw"`
		} `json:"services"`
	}
	err := askCeph(ctx, fleet, []command{{"service", "dump"}}, &dump)
	health := map[string]services.Health{}
	for _, entry := range dump.Services.RGW.Daemons {
		var daemon struct {
			Metadata struct {
				ID string `json:"id"`
			} `json:"metadata"`
		}
		// One entry is a summary, not a daemon.
		if json.Unmarshal(entry, &daemon) == nil {
			health[spec.RGW+"."+daemon.Metadata.ID] = services.Health{Alive: true}
		}
	}
	return health, err
}

// OkToStop implements services.Driver. Ceph has no say in a gateway's stop.
func (RGW) OkToStop(context.Context, services.Fleet, []spec.Daemon) error { return nil }

// Release implements services.Driver. The zone and its objects stay.
func (RGW) Release(ctx context.Context, fleet services.Fleet, _ spec.Service, daemons []services.Gone) error {
	return deleteKeys(ctx, fleet, daemons)
}
