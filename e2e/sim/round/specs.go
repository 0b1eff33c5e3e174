package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// The services. No client touches edge or proxy.
const (
	edge  = "edge"
	proxy = "proxy"
	web   = "web"
	db    = "db"
	kv    = "kv"
	task  = "task"
)

const (
	secretName     = "token"
	secretVariable = "TOKEN"
	// secretMark starts each value of the secret.
	secretMark  = "s3cr3t-"
	backendList = "backends"
	dataDir     = dataDisk + "/data"
	stopTimeout = 15 * time.Second
	// rareSchedule has no turn in a round, whichever way a clock jumps.
	rareSchedule = "17 9 15 7 *"
)

var startingCount = map[string]int{edge: 2, proxy: 2, web: 2, db: 3, kv: 2, task: 1}

// serviceNames leaves out what format 1 cannot store, while the cluster has that.
func (w *world) serviceNames() []string {
	if w.cluster.oldRelease {
		return []string{edge, web, db, kv}
	}
	return []string{edge, proxy, web, db, kv, task}
}

func (w *world) newVersion() string {
	w.versions++
	return fmt.Sprint("v", w.versions)
}

// specOf writes a spec file. Every service keeps the default max_unavailable of 1.
func (w *world) specOf(service, version string, count int) string {
	serve := func(port int) string {
		return fmt.Sprintf("command: [serve, %s, %d], ports: {main: %[2]d}, health: {tcp: '{{hostport .Host.Addr .Ports.main}}'}, stop: {timeout: %v}",
			version, port, stopTimeout)
	}
	withSecret := fmt.Sprintf("env: {%s: '{{secret %q}}'}", secretVariable, secretName)
	stateful := "stateful: true, data_dir: " + dataDir
	top, update := "replace_after: 30s", []string{"deadline: 20s"}
	var fields []string
	switch service {
	case edge:
		fields = []string{serve(8000)}
	case proxy:
		list := fmt.Sprintf("{{range ready %q}}{{.Name}} {{end}}{{range ready %q}}{{.Name}} {{end}}", edge, web)
		fields = []string{serve(8001), fmt.Sprintf("files: [{path: %s, on_change: reload, content: '%s'}]", backendList, list)}
	case web:
		fields = []string{serve(8002), withSecret}
		if !w.cluster.oldRelease {
			update = append(update, "monitor: 10s", pick("canary: 1, promote: manual", "canary: 1, promote: 5s", "min_ready: 1s"))
			fields = append(fields, pick("hooks: {}", "hooks: {before_rollout: [work, 3s, 0.1]}"))
		}
	case db:
		top, fields = "", []string{serve(8003), stateful, withSecret}
	case kv:
		top, fields = "", []string{serve(8004), stateful, "hooks: {before_add: [work, 1s, 0.1], before_remove: [work, 1s, 0.1], ok_to_stop: [work, 1s, 0.1]}"}
	case task:
		top, fields = fmt.Sprintf("job: {schedule: %q, timeout: 15s}", w.schedule), []string{"command: [work, 18s, 0.1, " + version + "]", withSecret}
	}
	return fmt.Sprintf("service_type: %s\nplacement: {count: %d}\n%s\nupdate: {%s}\nspec: {%s}\n",
		service, count, top, strings.Join(update, ", "), strings.Join(fields, ", "))
}

// versionOf is the one that a daemon of the service is to run.
func versionOf(svc spec.Service) string { return svc.Config.(generic.Config).Command[1] }

// countOf is how many daemons the service wants.
func countOf(svc spec.Service) int {
	if svc.Deleting || svc.Placement.Count == nil {
		return 0
	}
	return *svc.Placement.Count
}

func isStateful(service string) bool { return service == db || service == kv }

func isUntouched(service string) bool { return service == edge || service == proxy }
