//go:build e2e

package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/client"
)

const inMaintenance = "maintenance"

// maintainedHosts has one with each supervisor. On the others, nothing excuses the stop of a steady daemon.
var maintainedHosts = []string{"h3", "h4"}

// maintenance is the client that takes hosts into it and out.
type maintenance struct {
	load                     *load
	entered, exited, refused int
}

// step also asks for a second host while one is in maintenance, which the gate has to refuse.
func (m *maintenance) step(ctx context.Context, c *client.Client, rng *rand.Rand) error {
	hosts, err := m.read(ctx, c)
	if err != nil {
		return err
	}
	host := pick(rng, maintainedHosts)
	if len(hosts) > 0 && (slices.Contains(hosts, host) || rng.IntN(2) == 0) {
		return m.exit(ctx, c, pick(rng, hosts))
	}
	return m.enter(ctx, c, host)
}

func (m *maintenance) enter(ctx context.Context, c *client.Client, host string) error {
	sent := time.Now()
	err := m.load.Write(host, inMaintenance, func() error {
		_, err := c.ActOnHosts(ctx, []string{host}, "enter-maintenance", yes)
		if client.StatusOf(err) == http.StatusConflict {
			return ErrRefused
		}
		return err
	})
	if errors.Is(err, ErrRefused) {
		m.refused++
		return err
	}
	m.load.permit(Permit{Host: host, From: sent})
	if err == nil {
		m.entered++
	}
	return err
}

func (m *maintenance) exit(ctx context.Context, c *client.Client, host string) error {
	err := m.load.Write(host, "", func() error {
		_, err := c.ActOnHosts(ctx, []string{host}, "exit-maintenance", yes)
		return err
	})
	if err == nil {
		m.exited++
	}
	return err
}

// exitAll ends a round, since no rollout ends while a daemon is stopped for maintenance.
func (m *maintenance) exitAll(ctx context.Context, c *client.Client) {
	await(m.load.t, "the end of maintenance", func() error {
		hosts, err := m.read(ctx, c)
		for _, host := range hosts {
			err = errors.Join(err, m.exit(ctx, c, host))
		}
		return err
	})
}

// read returns the hosts that are in maintenance.
func (m *maintenance) read(ctx context.Context, c *client.Client) (hosts []string, err error) {
	err = m.load.Read(func() (map[string]string, error) {
		values, err := readLabels(ctx, c, nil)
		hosts = slices.DeleteFunc(slices.Clone(m.load.hosts), func(host string) bool { return values[host] != inMaintenance })
		return values, err
	})
	return hosts, err
}
