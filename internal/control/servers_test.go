package control

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/store"
)

// voter adds a server to the cluster. It answers if it reads a format.
func voter(name string, format int) setup {
	return func(c *cluster) {
		m := store.Member{Name: name, Address: name + ":7440", Voter: true}
		c.store.members = append(c.store.members, m)
		c.edit(func(s *store.State) { s.Servers.Put(store.Server{Name: name}) })
		if format != silent {
			c.peers[m.Address] = format
		}
	}
}

const silent = 0

func hasMembers(names ...string) check {
	return func(c *cluster, _ Result) {
		assert.Equal(c.t, names, mapSlice(c.store.members, func(m store.Member) string { return m.Name }))
	}
}

func TestJoining(t *testing.T) {
	join := func(name string) verb {
		return plain(func(ctx context.Context, c *cluster) error {
			_, err := c.Join(ctx, c.caller, store.Server{Name: name, Instance: "folder"})
			return err
		})
	}
	announce := func(address, instance string) verb {
		return plain(func(ctx context.Context, c *cluster) error {
			_, err := c.Announce(ctx, c.caller, store.Member{Name: "s2", Address: address, Voter: true}, instance)
			return err
		})
	}
	trusted := func(c *cluster) { c.caller.Trusted = true }
	reads := func(format int) setup { return func(c *cluster) { c.peers["s2:7440"] = format } }
	joined := given{did(join("s2")), trusted}
	good := announce("s2:7440", "folder")
	testRules(t, map[string]rule{
		"a new name is admitted":       {when: join("s2"), events: []string{"ServerAdmitted"}, then: hasMembers("s1")},
		"a member's name is not":       {when: join("s1"), refused: refusal{Invalid, "choose another --name"}},
		"nor is a malformed one":       {when: join("s 2"), refused: refusal{Invalid, "s 2"}},
		"it then announces itself":     {given: append(joined, reads(store.Format)), when: good, events: []string{"ServerSeated"}, then: hasMembers("s1", "s2")},
		"again, with no event":         {given: append(joined, reads(store.Format), did(good)), when: good, events: none},
		"not without a certificate":    {given: given{did(join("s2"))}, when: good, refused: refusal{Forbidden, "does not know this data folder"}},
		"nor without joining":          {given: given{trusted}, when: announce("s2:7440", ""), refused: refusal{Forbidden, "does not know this data folder"}},
		"nor from another folder":      {given: joined, when: announce("s2:7440", "copy"), refused: refusal{Forbidden, "does not know this data folder"}},
		"nor at another's address":     {given: joined, when: announce("s1:7440", "folder"), refused: refusal{Invalid, "the address of server s1"}},
		"nor where it does not answer": {given: joined, when: good, refused: refusal{Unavailable, "cannot reach s2"}},
		"nor with an older format":     {given: append(joined, reads(1)), when: good, refused: refusal{Invalid, "upgrade it first"}},
	})
}

func TestRemoveServer(t *testing.T) {
	remove := func(name string) verb {
		return plain(func(ctx context.Context, c *cluster) error { return c.RemoveServer(ctx, c.caller, name) })
	}
	withKey := func(c *cluster) { c.caller.Receipt = "one" }
	three := given{voter("s2", store.Format), voter("s3", silent)}
	backInRaft := func(c *cluster) { c.store.members = append(c.store.members, store.Member{Name: "s3", Voter: true}) }
	testRules(t, map[string]rule{
		"a silent server":                     {given: three, when: remove("s3"), events: []string{"ServerRemoved"}, then: hasMembers("s1", "s2")},
		"one that the quorum needs":           {given: three, when: remove("s2"), refused: refusal{Conflict, "1 of 2 voters would be healthy"}},
		"the only voter":                      {when: remove("s1"), refused: refusal{Conflict, "only voter"}},
		"an unknown one":                      {when: remove("s9"), refused: refusal{NotFound, "unknown server"}},
		"the leader hands over first":         {given: given{voter("s2", store.Format)}, when: remove("s1"), refused: refusal{NotLeader, "handed over to s2"}},
		"a retry finds it gone":               {given: append(three, withKey, did(remove("s3"))), when: remove("s3"), events: none},
		"or finishes the removal":             {given: append(three, withKey, did(remove("s3")), backInRaft), when: remove("s3"), then: hasMembers("s1", "s2")},
		"but spares one that has joined anew": {given: append(three, withKey, did(remove("s3")), voter("s3", store.Format)), when: remove("s3"), then: hasMembers("s1", "s2", "s3")},
	})
}

func TestTransferLeader(t *testing.T) {
	three := given{voter("s2", silent), voter("s3", store.Format)}
	for name, row := range map[string]struct {
		given given
		to    string
		want  refusal
		leads string
	}{
		"to the first healthy voter": {given: three, want: refusal{NotLeader, "handed over to s3"}, leads: "s3"},
		"to a named one":             {given: given{voter("s2", store.Format), voter("s3", store.Format)}, to: "s3", want: refusal{NotLeader, "handed over to s3"}, leads: "s3"},
		"to a silent one":            {given: three, to: "s2", want: refusal{Conflict, "s2 is not a healthy voter"}},
		"to an unknown one":          {given: three, to: "s9", want: refusal{NotFound, "unknown server"}},
		"with no other":              {want: refusal{Conflict, "no other server"}},
		"to one that does not take it": {
			given: append(three, func(c *cluster) { c.store.transferErr = errors.New("timed out") }), want: refusal{Unavailable, "s3 did not take the lead"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := rule{given: row.given}.setUp(t)
			requireRefusal(t, row.want, c.TransferLeader(t.Context(), c.caller, row.to))
			assert.Equal(t, row.leads, c.store.transferredTo)
		})
	}
}

func TestTheRetryOfATransferStopsAtTheNewLeader(t *testing.T) {
	c := rule{given: given{voter("s2", store.Format)}}.setUp(t)
	c.caller.Receipt = "one"
	require.ErrorIs(t, c.TransferLeader(t.Context(), c.caller, ""), store.ErrNotLeader)
	c.cfg.Name, c.peers["s1:7440"] = "s2", store.Format
	assert.NoError(t, c.TransferLeader(t.Context(), c.caller, ""))
}

func TestFormatUpgrade(t *testing.T) {
	upgrade := plain(func(ctx context.Context, c *cluster) error { return c.UpgradeFormat(ctx) })
	hasFormat := func(format int) check {
		return func(c *cluster, _ Result) { assert.Equal(c.t, format, c.store.State().Format()) }
	}
	needsFormat2 := call((*Control).RestartDaemon, RestartDaemonRequest{Name: "db.h1.0", AcceptDataLoss: true})
	testRules(t, map[string]rule{
		"once every server reads it":         {format1: true, given: given{voter("s2", store.Format)}, when: upgrade, then: hasFormat(store.Format)},
		"not while one is older":             {format1: true, given: given{voter("s2", 1)}, when: upgrade, refused: refusal{Conflict, "s2 reads only format 1"}},
		"or silent":                          {format1: true, given: given{voter("s2", silent)}, when: upgrade, refused: refusal{Conflict, "s2 does not answer"}},
		"which no longer matters later":      {given: given{voter("s2", silent)}, when: upgrade, events: none},
		"an ordinary write does not upgrade": {format1: true, when: apply(db), then: hasFormat(1)},
		"one that needs it does":             {format1: true, given: given{running(db)}, when: needsFormat2, then: hasFormat(store.Format)},
		"or says who holds it back":          {format1: true, given: given{running(db), voter("s2", 1)}, when: needsFormat2, refused: refusal{Conflict, "has to read first:\n  server s2"}},
	})
}

func TestBackupsAndArtifacts(t *testing.T) {
	backUp := plain(func(ctx context.Context, c *cluster) error {
		file, err := c.BackUp(ctx, c.caller)
		if err != nil {
			return err
		}
		return file.Stream(io.Discard)
	})
	leaderless := plain(func(ctx context.Context, c *cluster) error {
		_, err := c.BackUpLeaderless(ctx, c.caller)
		return err
	})
	find := plain(func(ctx context.Context, c *cluster) error { return c.FindArtifact(ctx, artifactHash) })
	put := plain(func(_ context.Context, c *cluster) error { return c.PutArtifact(artifactHash, strings.NewReader("")) })
	putFails := func(err error) given { return given{func(c *cluster) { c.artifacts.putErr = err }} }
	uploaded := func(c *cluster) { c.artifacts.stored[artifactHash] = true }
	lost := func(c *cluster) { clear(c.artifacts.stored) }
	testRules(t, map[string]rule{
		"a backup is recorded":            {given: given{uploaded, running(withArtifact())}, when: backUp, events: []string{"BackupRequested"}},
		"unless there is no leader":       {when: leaderless, events: none},
		"a server with no state has none": {given: given{stored(func(s *store.State) { s.Cluster.ID = "" })}, when: leaderless, refused: refusal{NotLeader, "not the leader"}},
		"it needs the artifacts in use":   {given: given{uploaded, running(withArtifact()), lost}, when: leaderless, refused: refusal{Unavailable, "apply its spec again"}},
		"but not those of old revisions":  {given: given{uploaded, running(withArtifact()), running(web), lost}, when: backUp, events: []string{"BackupRequested"}},
		"an artifact that no server has":  {when: find, refused: refusal{NotFound, artifact.ErrMissing.Error()}},
		"an upload with another hash":     {given: putFails(artifact.ErrMismatch), when: put, refused: refusal{Invalid, artifact.ErrMismatch.Error()}},
		"one that is too large":           {given: putFails(artifact.ErrTooLarge), when: put, refused: refusal{Invalid, artifact.ErrTooLarge.Error()}},
		"a full disk names its server":    {given: putFails(artifact.ErrNoRoom), when: put, refused: refusal{NoRoom, "server s1: "}},
	})
}
