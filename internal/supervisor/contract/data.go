package contract

import (
	"path"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// keeper is a member that writes down beside its folder what it finds at each start.
const keeper = `cd "$ORCH_DATA_DIR"; echo "$(cat id 2>/dev/null || echo nothing) {{.Bootstrap}}" >>../starts; echo kept >id; ` + idle

// ownDataDir returns a data_dir outside orchd's folder, with a name that needs quoting.
func (s *subject) ownDataDir() string {
	dir := path.Join(strings.TrimSpace(s.in(s.t, "/", "cd -P \"$(mktemp -d)\" && chmod 755 . && pwd")), `it's 100% "my" \data`)
	s.t.Cleanup(func() {
		s.Run("service", "rm", s.name, "--purge", "--yes")
		s.in(s.t, path.Dir(dir), `rm -rf "$PWD"`)
	})
	return dir
}

func (s *subject) awaitState(want string) {
	clitest.Eventually(s.t, func(c *assert.CollectT) {
		d := s.daemon(c)
		assert.Regexp(c, want, string(d.State)+" "+d.Reason)
	})
}

func aMemberWaitsForItsData(s *subject) {
	dir := s.ownDataDir()
	folder := s.name + ".0"
	lines := []string{shell(keeper), "stateful: true", "data_dir: " + quoted(dir)}
	s.apply(lines...).OK(s.t)

	// The host itself starts a daemon that dies, before orchd has observed it.
	s.in(s.t, dir, "mv "+folder+" away; kill -KILL "+s.pid())
	s.awaitState("^Failed its data is missing")
	s.apply(lines...).Fails(s.t, 1, "its data is missing")
	s.Run("daemon", "restart", s.daemonName()).Fails(s.t, 1, "its data is missing")
	assert.Contains(s.t, s.Run("status").Stdout, "--accept-data-loss")
	s.Run("service", "update", s.name, "--count", "0").OK(s.t)
	s.Run("service", "update", s.name, "--count", "1").Fails(s.t, 1, "its data is missing")
	s.in(s.t, dir, "test ! -e "+folder+"; mkdir "+folder+" "+folder+"/lost+found")
	s.awaitState("^Failed its data is missing.* is empty")

	s.in(s.t, dir, "mv away/id "+folder)
	s.awaitState("^Running")
	s.in(s.t, dir, "rm "+folder+"/id; kill -KILL "+s.pid())
	s.awaitState("^Failed its data is missing.* is empty")
	s.Run("daemon", "restart", s.daemonName(), "--accept-data-loss").OK(s.t)
	assert.Equal(s.t, "nothing true\nkept false\nnothing false\n", s.in(s.t, dir, "cat starts"))

	// That consent was for one start.
	s.in(s.t, dir, "rm -r "+folder)
	s.Run("daemon", "restart", s.daemonName()).Fails(s.t, 1, "its data is missing")
}

func aLinkInPlaceOfTheDataIsNotFollowed(s *subject) {
	dir := s.ownDataDir()
	folder := s.name + ".0"
	s.apply(shell(keeper), "stateful: true", "data_dir: "+quoted(dir)).OK(s.t)
	s.in(s.t, dir, "mv "+folder+" away; mkdir other; echo theirs >other/file; ln -s other "+folder)
	s.Run("service", "restart", s.name).Fails(s.t, 1, "is a link")
	s.Run("service", "rm", s.name, "--purge", "--yes").Fails(s.t, 3, "is a link")
	assert.Equal(s.t, "file\n", s.in(s.t, dir, "ls other; rm "+folder))
}

func filesThatWereThereBeforeAreAskedAbout(s *subject) {
	dir := s.ownDataDir()
	folder := s.name + ".0"
	s.in(s.t, path.Dir(dir), "mkdir -p "+shellescape.Quote(path.Join(dir, folder)))
	s.in(s.t, dir, "echo theirs >"+folder+"/id")
	text := s.spec(shell(keeper), "stateful: true", "data_dir: "+quoted(dir))
	assert.Contains(s.t, s.Apply(text, "--dry-run").OK(s.t), "has files that orchd did not make")
	s.Apply(text).Fails(s.t, 2, "files that orchd did not make", folder, "--yes")
	s.in(s.t, dir, "test ! -e starts")
	s.Apply(text, "--yes").OK(s.t)
	assert.Equal(s.t, "theirs true\n", s.in(s.t, dir, "cat starts"))
}
