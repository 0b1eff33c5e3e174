package control

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/spec"
)

func TestTakingAwayTheLastCephAdminAsksFirst(t *testing.T) {
	const lost = "no host labelled _admin in place of h3"
	admin := did(label("h3", "_admin"))
	unlabel := label("h3", "_admin-")
	withMDS := given{admin, running(mds)}
	testRules(t, map[string]rule{
		"its label goes":    {given: withMDS, when: unlabel, asks: lost, warnings: []string{lost}},
		"a dry run warns":   {given: withMDS, when: unlabel, opts: Options{DryRun: true}, warnings: []string{lost}},
		"it is removed":     {given: given{admin, did(scale("nfs.a", 0))}, when: call((*Control).RemoveHost, "h3"), asks: lost},
		"it is retired":     {given: given{admin, did(scale("rgw.a", 0)), offline("h3")}, when: call((*Control).RetireHosts, RetireRequest{Hosts: []string{"h3"}}), asks: lost},
		"it is cordoned":    {given: withMDS, when: call((*Control).Cordon, []string{"h3"}), warnings: none},
		"another takes it":  {given: withMDS, when: apply(hostSpec("h3", ""), hostSpec("h2", "labels: [_admin]\n")), events: []string{"HostChanged h3", "HostChanged h2"}},
		"Ceph runs nothing": {given: given{admin, running(web)}, when: unlabel, warnings: none},
	})
}

func TestTakingOverFromForeignDaemons(t *testing.T) {
	cephHas := func(daemons map[string]spec.Health) setup {
		return func(c *cluster) { c.fleet.facts.Foreign = map[string]map[string]spec.Health{ceph.TypeMDS: daemons} }
	}
	yields := cephHas(map[string]spec.Health{"mds.old": {Role: "active", Group: "fs", Yields: true}})
	shared := update(UpdateServiceRequest{Name: "mds.fs", Count: new(2), ConfigEdit: json.RawMessage(`{"shared": true}`)})
	const displace = "would displace mds.old"
	listed := []string{"mds.old: ; not started by orchd"}
	testRules(t, map[string]rule{
		"one that would yield":        {given: given{yields}, when: apply(mds), asks: displace, warnings: []string{"with one failover"}},
		"also to pending daemons":     {given: given{yields}, when: apply(placed(mds, "label: none")), asks: displace},
		"or to ones no longer shared": {given: given{yields, did(shared)}, when: apply(mds), asks: displace},
		"but not to shared ones":      {given: given{yields}, when: shared, warnings: listed},
		"nor to those that there are": {given: given{yields, running(mds)}, when: apply(mds), warnings: none},
		"one that keeps its work":     {given: given{cephHas(map[string]spec.Health{"mds.old": {Role: "active", Group: "fs"}})}, when: apply(mds), warnings: listed},
		"one of another file system":  {given: given{cephHas(map[string]spec.Health{"mds.old": {Role: "active", Group: "b", Yields: true}})}, when: apply(mds), warnings: listed},
		"one with no role":            {given: given{cephHas(map[string]spec.Health{"mds.old": {Group: "fs", Yields: true}})}, when: apply(mds), warnings: none},
		"Ceph does not say":           {when: apply(mds), asks: "Ceph did not say"},
		"which matters only at first": {given: given{running(mds)}, when: scale("mds.fs", 3), steps: []string{"add mds.fs.h3.2"}},
	})
}

func TestCephServices(t *testing.T) {
	nfs := func(name, edit string) verb {
		return update(UpdateServiceRequest{Name: name, Count: new(1), ConfigEdit: json.RawMessage(edit)})
	}
	const export = `{"fs": "fs", "clients": ["*"], "squash": "none"}`
	testRules(t, map[string]rule{
		"a new gateway's zone is its ID": {when: scale("rgw.eu", 1), then: func(c *cluster, _ Result) { assert.Equal(c.t, ceph.RGWConfig{Zone: "eu"}, c.service("rgw.eu").Config) }},
		"an edit that its type refuses":  {when: nfs("nfs.a", `{"fs": "fs"}`), refused: refusal{Invalid, "needs clients"}},
		"a field of another type":        {when: nfs("nfs.a", `{"realm": "r"}`), refused: refusal{Invalid, "only an rgw service has a realm"}},
		"an edit of a generic service":   {given: given{running(web)}, when: nfs("web", `{"port": 80}`), refused: refusal{Invalid, "web has no such fields"}},
		"no export":                      {when: nfs("nfs.a", ""), warnings: []string{"names no file system"}},
		"an export":                      {given: given{did(nfs("nfs.b", export))}, when: nfs("nfs.a", export), warnings: none},
		"root is squashed from now on":   {given: given{did(nfs("nfs.a", export))}, when: nfs("nfs.a", `{"squash": "root"}`), warnings: []string{"squashes root from now on"}},
		"another's namespace":            {given: given{did(nfs("nfs.b", export))}, when: nfs("nfs.a", `{"namespace": "b"}`), refused: refusal{Invalid, "nfs.b uses namespace b"}},
		"a removal that skips Ceph": {
			given: given{running(mds)}, when: removeService(RemoveRequest{Name: "mds.fs", SkipHooks: true}), asks: "delete mds.fs", warnings: []string{"stay in Ceph"},
		},
	})
}
