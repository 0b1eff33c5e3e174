package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestAnEditOfAnExportOpensNothingUnasked(t *testing.T) {
	anyone, subnet := []string{"*"}, []string{"192.0.2.0/24"}
	format1 := spec.Ceph{FS: "a"}
	squashed := spec.Ceph{FS: "a", Pseudo: "/p", Clients: subnet, Squash: "root"}
	for name, c := range map[string]struct {
		stored  spec.Ceph
		edit    CephEdit
		want    spec.Ceph
		refusal string
	}{
		"new":                     {edit: CephEdit{FS: new("a"), Clients: &subnet}, want: spec.Ceph{FS: "a", Clients: subnet, Squash: "root"}},
		"new with no clients":     {edit: CephEdit{FS: new("a")}, refusal: "an export needs clients"},
		"new with no fs":          {edit: CephEdit{Clients: &anyone}, refusal: "need fs"},
		"clients emptied":         {stored: squashed, edit: CephEdit{Clients: &[]string{}}, refusal: "an export needs clients"},
		"unknown squash":          {stored: squashed, edit: CephEdit{Squash: new("all")}, refusal: "neither root nor none"},
		"empty squash":            {stored: squashed, edit: CephEdit{Squash: new("")}, want: squashed},
		"export dropped":          {stored: squashed, edit: CephEdit{FS: new("")}},
		"format 1 scaled":         {stored: format1, want: format1},
		"format 1 with its fs":    {stored: format1, edit: CephEdit{FS: new("a")}, want: format1},
		"format 1 with another":   {stored: format1, edit: CephEdit{FS: new("b")}, want: spec.Ceph{FS: "b", Clients: anyone, Squash: "none"}},
		"format 1 given clients":  {stored: format1, edit: CephEdit{Clients: &subnet}, want: spec.Ceph{FS: "a", Clients: subnet, Squash: "none"}},
		"format 1 given a squash": {stored: format1, edit: CephEdit{Squash: new("root")}, want: spec.Ceph{FS: "a", Clients: anyone, Squash: "root"}},
	} {
		t.Run(name, func(t *testing.T) {
			edited := editCeph(c.stored, c.edit)
			if c.refusal != "" {
				assert.ErrorContains(t, edited.Validate(spec.NFS), c.refusal)
				return
			}
			assert.NoError(t, edited.Validate(spec.NFS))
			assert.Equal(t, c.want, edited)
		})
	}
}
func TestTakingAwayTheLastCephAdminAsksFirst(t *testing.T) {
	const lost = "no host labelled _admin in place of h3"
	admin := did(label("h3", cephAdminLabel))
	unlabel := label("h3", cephAdminLabel+"-")
	ceph := given{admin, running(mds)}
	testRules(t, map[string]rule{
		"its label goes":    {given: ceph, when: unlabel, asks: lost, warnings: []string{lost}},
		"a dry run warns":   {given: ceph, when: unlabel, opts: Options{DryRun: true}, warnings: []string{lost}},
		"it is removed":     {given: given{admin, did(scale("nfs.a", 0))}, when: call((*Control).RemoveHost, "h3"), asks: lost},
		"it is retired":     {given: given{admin, did(scale("rgw.a", 0)), offline("h3")}, when: call((*Control).RetireHosts, RetireRequest{Hosts: []string{"h3"}}), asks: lost},
		"it is cordoned":    {given: ceph, when: call((*Control).Cordon, []string{"h3"}), warnings: none},
		"another takes it":  {given: ceph, when: apply(hostSpec("h3", ""), hostSpec("h2", "labels: [_admin]\n")), events: []string{"HostChanged h3", "HostChanged h2"}},
		"Ceph runs nothing": {given: given{admin, running(web)}, when: unlabel, warnings: none},
	})
}

func TestTakingOverFromForeignDaemons(t *testing.T) {
	cephHas := func(daemons map[string]spec.Health) setup {
		return func(c *cluster) { c.fleet.facts.Foreign = map[string]map[string]spec.Health{spec.MDS: daemons} }
	}
	yields := cephHas(map[string]spec.Health{"mds.old": {Role: "active", Group: "fs", Yields: true}})
	shared := update(UpdateServiceRequest{Name: "mds.fs", Count: new(2), Ceph: CephEdit{Shared: new(true)}})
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
	nfs := func(name string, edit CephEdit) verb {
		return update(UpdateServiceRequest{Name: name, Count: new(1), Ceph: edit})
	}
	export := CephEdit{FS: new("fs"), Clients: &[]string{"*"}, Squash: new("none")}
	testRules(t, map[string]rule{
		"a new gateway's zone is its ID": {when: scale("rgw.eu", 1), then: func(c *cluster, _ Result) { assert.Equal(c.t, "eu", c.service("rgw.eu").Ceph.Zone) }},
		"an edit that its type refuses":  {when: nfs("nfs.a", CephEdit{FS: new("fs")}), refused: refusal{Invalid, "needs clients"}},
		"no export":                      {when: nfs("nfs.a", CephEdit{}), warnings: []string{"names no file system"}},
		"an export":                      {given: given{did(nfs("nfs.b", export))}, when: nfs("nfs.a", export), warnings: none},
		"root is squashed from now on":   {given: given{did(nfs("nfs.a", export))}, when: nfs("nfs.a", CephEdit{Squash: new("root")}), warnings: []string{"squashes root from now on"}},
		"another's namespace":            {given: given{did(nfs("nfs.b", export))}, when: nfs("nfs.a", CephEdit{Namespace: new("b")}), refused: refusal{Invalid, "nfs.b uses namespace b"}},
		"a removal that skips Ceph": {
			given: given{running(mds)}, when: removeService(RemoveRequest{Name: "mds.fs", SkipHooks: true}), asks: "delete mds.fs", warnings: []string{"stay in Ceph"},
		},
	})
}
