package ceph

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// clients remembers the addresses from which each NFS daemon was last seen
// connected, since the monitors forget a silent one before it is due to be fenced.
type clients struct {
	mu    sync.Mutex
	addrs map[string][]string
}

// session is a line of "ceph tell mon.X sessions".
type session struct {
	Entity string `json:"entity_name"`
	Addrs  struct {
		List []struct {
			Addr  string `json:"addr"`
			Nonce uint32 `json:"nonce"`
		} `json:"addrvec"`
	} `json:"addrs"`
}

// read returns the addresses that the monitors in quorum have now, by daemon.
func (c *clients) read(ctx context.Context, fleet services.Fleet) (map[string][]string, error) {
	var quorum struct {
		Names []string `json:"quorum_names"`
	}
	if err := askCeph(ctx, fleet, []command{{"quorum_status"}}, &quorum); err != nil {
		return nil, err
	}
	out, err := runTool(ctx, fleet, fleet.Read, sshexec.Call("mon_sessions", append([]string{toolSeconds}, quorum.Names...)...))
	if err != nil {
		return nil, err
	}
	now := map[string][]string{}
	decoder := json.NewDecoder(strings.NewReader(out))
	for decoder.More() {
		var sessions []session
		if err := decoder.Decode(&sessions); err != nil {
			return nil, fmt.Errorf("cannot read the monitors' sessions: %w", err)
		}
		for _, s := range sessions {
			if name := strings.TrimPrefix(s.Entity, "client."); spec.TypeOf(name) == TypeNFS && len(s.Addrs.List) > 0 {
				now[name] = append(now[name], fmt.Sprint(s.Addrs.List[0].Addr, "/", s.Addrs.List[0].Nonce))
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.addrs == nil {
		c.addrs = map[string][]string{}
	}
	for name, addrs := range now {
		const kept = 32
		all := append(slices.DeleteFunc(c.addrs[name], func(addr string) bool { return slices.Contains(addrs, addr) }), addrs...)
		c.addrs[name] = all[max(0, len(all)-kept):]
	}
	return now, nil
}

// of returns every address that the daemon is known to have used.
func (c *clients) of(ctx context.Context, fleet services.Fleet, daemon string) ([]string, error) {
	_, err := c.read(ctx, fleet)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.addrs[daemon]), err
}

func (c *clients) forget(daemons []services.Gone) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range daemons {
		delete(c.addrs, d.Name)
	}
}

// Health implements services.HealthReporter. A daemon is alive while it watches its grace table, which ends after 30 s of silence.
func (n *NFS) Health(ctx context.Context, fleet services.Fleet) (map[string]spec.Health, error) {
	connected, err := n.clients.read(ctx, fleet)
	if err != nil {
		return nil, err
	}
	health := map[string]spec.Health{}
	for _, svc := range fleet.Services(TypeNFS) {
		watchers, err := inRADOS(ctx, fleet, fleet.Read, svc, sshexec.Call("watchers"))
		if err != nil {
			return nil, err
		}
		for name, addrs := range connected {
			if slices.ContainsFunc(addrs, func(addr string) bool { return strings.Contains(watchers, addr+" ") }) {
				health[name] = spec.Health{Alive: true}
			}
		}
	}
	return health, nil
}
