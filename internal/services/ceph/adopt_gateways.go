package ceph

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/spec"
)

// findMDS binds the daemons to the file system if there is only one. Standbys go first, so there is one failover.
func (a *adopter) findMDS() {
	service := spec.Service{Type: TypeMDS, ID: "adopted", Revision: 1, Config: MDSConfig{Shared: true}}
	if names := a.ceph.fsMap.names(); len(names) == 1 && validateFSName(names[0]) == nil {
		service.ID, service.Config = names[0], MDSConfig{}
	}
	health := a.ceph.fsMap.health()
	for _, active := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(health)) {
			if health[name].Active == active {
				a.addGateway(name, service)
			}
		}
	}
}

var plainFrontend = regexp.MustCompile(`^beast (?:port=|endpoint=(?:\[([0-9a-f:]+)\]|([0-9.]+)):)(\d+)$`)

func (a *adopter) findGateways() {
	for _, g := range a.ceph.gateways {
		name := TypeRGW + "." + g.ID
		service, err := g.service()
		if a.runsInOrchd(name) {
			continue
		}
		if err != nil {
			a.warnf("%s is left alone: %v", name, err)
			continue
		}
		if known := a.services[service.Name()]; known != nil {
			mine, theirs := rgwConfig(service), rgwConfig(*known)
			on := a.hostOf(name)
			if mine.Port != theirs.Port || (mine.Networks == nil) != (theirs.Networks == nil) || on != nil && slices.Contains(known.Placement.Hosts, on.host) {
				a.warnf("%s is left alone: it listens otherwise than the other gateways of its zone", name)
				continue
			}
			theirs.Networks = append(theirs.Networks, mine.Networks...)
			known.Config = theirs
		}
		a.addGateway(name, service)
	}
}

// addGateway leaves alone a daemon that it cannot take over, since the cluster does not depend on it.
func (a *adopter) addGateway(name string, service spec.Service) {
	exists := slices.ContainsFunc(a.fleet.Services(service.Type), func(svc spec.Service) bool { return svc.Name() == service.Name() })
	switch on := a.hostOf(name); {
	case a.runsInOrchd(name):
	case exists:
		a.warnf("%s is left alone, since orchd has the service %s already", name, service.Name())
	case on == nil:
		a.warnf("%s is left alone: no enrolled host runs it from Ceph's own unit", name)
	default:
		a.add(name, on, service)
	}
}

// service is the one that would run the gateway just as it listens now.
func (g gatewayMetadata) service() (spec.Service, error) {
	match := plainFrontend.FindStringSubmatch(g.Frontend)
	if match == nil || g.SecondFrontend != "" {
		return spec.Service{}, errors.New("its frontend is more than one port without TLS; replace it with orchctl rgw update")
	}
	config := RGWConfig{Zone: g.Zone}
	config.Port, _ = strconv.Atoi(match[3]) // the pattern admits only numbers
	if addr, err := netip.ParseAddr(match[1] + match[2]); err == nil && !addr.IsUnspecified() {
		config.Networks = []string{netip.PrefixFrom(addr, addr.BitLen()).String()}
	}
	svc, err := spec.NewService(TypeRGW + "." + g.Zone)
	svc.Config = config
	if err = errors.Join(err, config.validate()); err != nil {
		return svc, fmt.Errorf("its zone cannot have a service: %w", err)
	}
	return svc, nil
}
