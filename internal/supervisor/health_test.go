package supervisor

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// serveVariable makes this test program a web server, which writes its address to the file that the variable names.
const serveVariable = "ORCHD_TEST_SERVE"

func TestMain(m *testing.M) {
	if file := os.Getenv(serveVariable); file != "" {
		web := httptest.NewServer(http.HandlerFunc(answer))
		if os.WriteFile(file, []byte(web.Listener.Addr().String()+"\n"), 0o600) == nil {
			time.Sleep(time.Hour)
		}
	}
	os.Exit(m.Run())
}

func answer(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/moved":
		http.Redirect(w, r, "/sick", http.StatusFound)
	case "/sick":
		w.WriteHeader(http.StatusEarlyHints)
		w.WriteHeader(http.StatusServiceUnavailable)
	case "/hangs":
		<-r.Context().Done()
	}
}

// startWeb runs a daemon whose server is a detached grandchild, and returns its address.
func startWeb(t *testing.T, r *rig, h *Host) (web hostapi.Install, address string) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	web = install(1, "web", "sh", "-c", `(setsid "$0" &); exec sleep 600`, self)
	web.Process.Env = []spec.EnvVar{{Name: serveVariable, Value: r.Path("address")}}
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{web}})
	require.Eventually(t, func() (whole bool) {
		text, _ := os.ReadFile(r.Path("address"))
		address, whole = strings.CutSuffix(string(text), "\n")
		return whole
	}, time.Minute, 10*time.Millisecond)
	return web, address
}

func recheck(t *testing.T, h *Host, daemon string, check spec.Check) hostapi.Health {
	t.Helper()
	return observe(t, h, hostapi.Query{Checks: map[string]spec.Check{daemon: check}, Recheck: []string{daemon}}).Daemons[daemon].Health
}

// statusLine is a check in a daemon's own protocol.
type statusLine struct{}

func (statusLine) Run(conn io.ReadWriter) (string, error) {
	if _, err := io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(line), err
}

func TestChecks(t *testing.T) {
	r, h := newProcessRig(t)
	_, address := startWeb(t, r, h)
	other := httptest.NewServer(http.HandlerFunc(answer))
	defer other.Close()
	const patient = spec.Duration(10 * time.Second)
	for _, c := range []struct {
		check  spec.Check
		passes bool
		detail string
	}{
		{spec.Check{HTTP: "http://" + address + "/moved", Timeout: patient}, true, ""},
		{spec.Check{HTTP: "http://" + address + "/sick", Timeout: patient}, false, "answered 503"},
		{spec.Check{TCP: address, Timeout: patient}, true, ""},
		{spec.Check{TCP: "127.0.0.1:1"}, false, "refused"},
		{spec.Check{TCP: address, Timeout: patient, Exchange: statusLine{}}, true, "HTTP/1.0 200 OK"},
		{spec.Check{HTTP: other.URL, Timeout: patient}, false, fmt.Sprintf("(pid %d), and not by the daemon", os.Getpid())},
		{spec.Check{TCP: other.Listener.Addr().String(), Timeout: patient}, false, "and not by the daemon"},
		{spec.Check{HTTP: "http://" + address + "/hangs", Timeout: spec.Duration(time.Second)}, false, "did not answer within 1s"},
	} {
		// A host that is busy may take longer than an observation waits.
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			got := recheck(t, h, "web", c.check)
			assert.Equal(collect, hostapi.Health{Known: true, Passed: c.passes, Detail: got.Detail}, got)
			assert.Contains(collect, got.Detail, c.detail)
		}, time.Minute, time.Millisecond)
	}
}

func TestATakenPortIsNamedBeforeAnythingIsStopped(t *testing.T) {
	r, h := newProcessRig(t)
	web, address := startWeb(t, r, h)
	portOf := func(address string) int {
		resolved, err := net.ResolveTCPAddr("tcp", address)
		require.NoError(t, err)
		return resolved.Port
	}
	other, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer other.Close()
	taken := portOf(other.Addr().String())
	before := observe(t, h, hostapi.Query{}).Daemons["web"]

	web.Stop, web.Ports, web.Addr = true, []int{portOf(address), taken}, "127.0.0.1"
	report := apply(t, h, hostapi.Batch{Install: []hostapi.Install{web}})
	assert.Regexp(t, fmt.Sprintf(`^cannot start it: port %d is taken by .* \(pid %d\)$`, taken, os.Getpid()), report.Failures["web"].String())
	assert.Equal(t, before, report.Daemons["web"])

	web.Ports = web.Ports[:1]
	assert.Empty(t, apply(t, h, hostapi.Batch{Install: []hostapi.Install{web}}).Failures, "its own port is not taken")
	web.Ports, web.Addr = []int{taken}, "127.0.0.2"
	assert.Empty(t, apply(t, h, hostapi.Batch{Install: []hostapi.Install{web}}).Failures, "nor is one on another address")
}

func TestAHungCheckHarmsOnlyItsDaemon(t *testing.T) {
	r, h := newProcessRig(t)
	apply(t, h, hostapi.Batch{})
	hung, well := install(1, "hung", "sleep", "600"), install(2, "well", "sleep", "600")
	// It would outlast every limit of the leader's.
	hung.Process.Health = spec.Check{Command: []string{"sh", "-c", `sleep 600 & echo $! >child; wait`}, Timeout: spec.Duration(time.Hour)}
	well.Process.Health = spec.Check{Command: []string{"true"}, Timeout: spec.Duration(time.Minute)}
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{hung, well}})
	child := r.awaitPID(t, "root/daemons/hung/child")

	report := observe(t, h, hostapi.Query{Recheck: []string{"well"}})
	assert.True(t, report.Daemons["well"].Health.Passed)
	assert.Equal(t, hostapi.Health{}, report.Daemons["hung"].Health)

	hung.Stop, hung.Process.Health.Timeout = true, spec.Duration(time.Second)
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{hung}})
	assert.False(t, runs(child))
	require.Eventually(t, func() bool {
		return recheck(t, h, "hung", spec.Check{}) == hostapi.Health{Known: true, Detail: "the health command timed out"}
	}, time.Minute, 10*time.Millisecond)
}
