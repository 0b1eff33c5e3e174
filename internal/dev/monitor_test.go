package dev

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/localsock"
)

// get reads a path on the server's socket.
func (f *fleet) get(t require.TestingT, path string) string {
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return localsock.Dial(ctx, localsock.Path(f.dataDir()))
	}}
	req, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, "http://localhost"+path, nil)
	require.NoError(t, err)
	resp, err := transport.RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return string(body)
}

func TestMetricsAndTargetsFollowTheFleet(t *testing.T) {
	f := newFleet(t, 3)
	f.ok("host cordon h3")
	f.apply(noting("a", "{count: 4, max_per_host: 2}", "1", quick) + "---\n" + noting("b", "{hosts: [h2]}", "1", "  ports: {http: 8080, metrics: 9100}\n"+quick)).OK(t)
	f.ok("host uncordon h3")
	metrics := f.get(t, "/metrics")
	for _, line := range []string{`service_wanted{service="a"} 4`, `service_ready{service="a"} 4`, `service_rack_skew{service="a"} 2`, `hosts_unreachable 0`} {
		assert.Contains(t, metrics, "\norchd_"+line+"\n")
	}
	for _, counter := range []string{
		"state_changes_total", "ssh_logins_total", "ssh_round_trips_total", "plans_total", "ssh_round_trip_seconds_count", "reconcile_seconds_count",
	} {
		assert.Regexp(t, "\norchd_"+counter+" [1-9]", metrics)
	}

	assert.Len(t, clitest.Decode[[]apiv1.Target](t, f.get(t, "/v1/targets")), 2)
	assert.JSONEq(t, "[]", f.get(t, "/v1/targets?service=a"))
	assert.Equal(t, []apiv1.Target{{
		Targets: []string{f.hosts[1].Addr().Addr().String() + ":9100"},
		Labels:  apiv1.TargetLabels{Service: "b", Daemon: "b.h2.0", Ordinal: "0", Port: "metrics", Host: "h2", Rack: "r2"},
	}}, clitest.Decode[[]apiv1.Target](t, f.get(t, "/v1/targets?port=metrics")))

	f.ok("service rm b --yes")
	f.hosts[0].Close()
	clitest.Eventually(t, func(c *assert.CollectT) {
		metrics := f.get(c, "/metrics")
		assert.Contains(c, metrics, "\norchd_hosts_unreachable 1\n")
		assert.Contains(c, metrics, `orchd_service_ready{service="a"} 2`)
		assert.NotContains(c, metrics, `service="b"`)
	})
	f.reconnect(0)
}

func TestEventsReachTheLeadersLogOnce(t *testing.T) {
	f := newFleet(t, 1)
	require.NoError(t, f.Close())
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	f.cfg.Log = slog.New(slog.NewJSONHandler(file, nil))
	f.start()
	f.apply(noting("a", "1", "broken", quick), "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		log, err := os.ReadFile(file.Name())
		require.NoError(c, err)
		assert.Regexp(c, `"level":"WARN","msg":"event","seq":\d+,"type":"DaemonCrashed","service":"a","daemon":"a.h1.0","host":"h1"`, string(log))
		assert.NotContains(c, string(log), "ClusterCreated", "that was logged in an earlier term")
	})
}
