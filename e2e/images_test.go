//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

//go:embed testdata/nginx.sh
var nginxRecipe string

// nginxSystem is the lowest layer of every image here.
var nginxSystem = sync.OnceValue(func() clitest.Result {
	return start(nginxRecipe, "docker", "run", "--rm", "-i", "--network", "none", hostImage+"-bare", "sh", "-s")()
})

// saveNginx has Docker build an image of Debian's nginx for each page, each on top of the one before, and returns their archives.
func saveNginx(t *testing.T, pages ...string) (archives []string) {
	t.Helper()
	tag := project + "-nginx"
	start(nginxSystem().OK(t), "docker", "import", "-", tag+":0")().OK(t)
	tags := []string{tag + ":0"}
	defer func() { start("", append([]string{"docker", "rmi"}, tags...)...)().OK(t) }()
	for i, page := range pages {
		tags = append(tags, fmt.Sprint(tag, ":", i+1))
		recipe := fmt.Sprintf(`FROM %s
			RUN busybox rm -f /var/www/html/*; echo %[2]s >/var/www/html/index.html; touch /var/www/html/%[2]s
			ENV FROM_IMAGE=yes BOTH=image
			WORKDIR /var/www
			STOPSIGNAL SIGQUIT
			ENTRYPOINT ["nginx"]
			CMD ["-g", "daemon off;"]`, tags[i], page)
		start(recipe, "env", "DOCKER_BUILDKIT=0", "docker", "build", "--network", "none", "-t", tags[i+1], "-")().OK(t)
		archives = append(archives, filepath.Join(t.TempDir(), page+".tar"))
		start("", "docker", "save", "-o", archives[i], tags[i+1])().OK(t)
	}
	return archives
}

func loadImage(t *testing.T, archive string) v1.Image {
	t.Helper()
	image, err := tarball.ImageFromPath(archive, nil)
	require.NoError(t, err)
	return image
}

func saveImage(t *testing.T, image v1.Image) string {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "image.tar")
	require.NoError(t, tarball.WriteToFile(archive, name.MustParseReference("test"), image))
	return archive
}

// withFile adds a layer that has one file of random bytes.
func withFile(t *testing.T, image v1.Image, file string, size int64) v1.Image {
	t.Helper()
	var layer bytes.Buffer
	entries := tar.NewWriter(&layer)
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: file, Size: size, Mode: 0o644}))
	_, err := io.CopyN(entries, rand.Reader, size)
	require.NoError(t, errors.Join(err, entries.Close()))
	image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	require.NoError(t, err)
	return image
}

func forArch(t *testing.T, image v1.Image, arch string) v1.Image {
	t.Helper()
	config, err := image.ConfigFile()
	require.NoError(t, err)
	config = config.DeepCopy()
	config.Architecture = arch
	image, err = mutate.ConfigFile(image, config)
	require.NoError(t, err)
	return image
}

// otherArch is not that of the testbed.
var otherArch = map[bool]string{true: "arm64", false: "amd64"}[runtime.GOARCH == "amd64"]

func nginxSpec(placement, image string) string {
	return fmt.Sprintf(`
service_type: nginx
placement: {%s}
spec:
  image: {%s}
  env: {BOTH: spec}
  ports: {http: 80}
  limits: {open_files: 4321}
  health: {http: "http://127.0.0.1/"}
  files:
    - path: /etc/nginx/conf.d/who.conf
      content: 'server { listen 81; return 200 "{{.Name}}"; }'
`, placement, image)
}

func requirePage(t *testing.T, want string) []apiv1.Daemon {
	t.Helper()
	daemons := daemonsOf(t, "nginx")
	require.NotEmpty(t, daemons)
	for _, d := range daemons {
		require.Equal(t, want+"\n", get(t, d.Host, 80, "/"), d.Name)
		require.Equal(t, d.Name, get(t, d.Host, 81, "/"))
	}
	return daemons
}

func rootOf(d apiv1.Daemon) string { return hostRoot + "/roots/" + d.Name + "/rootfs" }

func TestAnImageServesFromThreeRacksSendsOnlyItsNewLayerAndRollsBack(t *testing.T) {
	freshBare(t)
	archives := saveNginx(t, "one", "two")
	apply(nginxSpec("count: 3", "source: "+archives[0])).OK(t)
	daemons := requirePage(t, "one")
	assert.ElementsMatch(t, []string{"r1", "r2", "r3"}, []string{daemons[0].Rack, daemons[1].Rack, daemons[2].Rack})
	d := daemons[0]
	assert.Equal(t, "3", unitProperty(t, d, "KillSignal"))
	assert.Contains(t, sh(d.Host, fmt.Sprintf("grep 'open files' /proc/%d/limits", d.PID)).OK(t), "4321")
	assert.Less(t, exposure(t, d), 4.0)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, ctl("daemon", "logs", d.Name).OK(c), "GET / HTTP") })
	assert.False(t, clitest.Decode[struct{ Changed bool }](t, apply(ctl("export", "nginx").OK(t), "-o", "json").OK(t)).Changed)

	assert.Equal(t, "one\nspec\n", ctl("daemon", "exec", d.Name, "--", `cat /var/www/html/index.html; echo "$BOTH"`).OK(t))

	sh(d.Host, "touch "+rootOf(d)+"/written").OK(t)
	ctl("daemon", "restart", d.Name).OK(t)
	sh(d.Host, "test -e "+rootOf(d)+"/written").OK(t)

	const listCache = "stat -c '%n %i %y' " + hostRoot + "/artifacts/*"
	cached := sh(d.Host, listCache).OK(t)
	second := apply(nginxSpec("count: 3", "source: "+archives[1]))
	second.OK(t)
	assert.Equal(t, 1, strings.Count(second.Stderr, "uploading layer"))
	now := sh(d.Host, listCache).OK(t)
	assert.Subset(t, strings.Split(now, "\n"), strings.Split(cached, "\n"))
	assert.Equal(t, strings.Count(cached, "\n")+1, strings.Count(now, "\n"))
	requirePage(t, "two")
	assert.Equal(t, "index.html\ntwo\n", sh(d.Host, "test ! -e "+rootOf(d)+"/written; ls "+rootOf(d)+"/var/www/html").OK(t))

	ctl("service", "rollback", "nginx").OK(t)
	requirePage(t, "one")
	sh(d.Host, "! test -e "+rootOf(d)+"/written").OK(t)

	ctl("pause").OK(t)
	reboot(t, d.Host)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "one\n", get(c, d.Host, 80, "/")) })
	ctl("resume").OK(t)
	awaitHealthy(t)

	sh(d.Host, "rm -rf "+hostRoot+"/roots/"+d.Name).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "one\n", get(c, d.Host, 80, "/")) })

	ctl("service", "rm", "nginx", "--yes").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, sh(d.Host, "find "+hostRoot+"/roots "+hostRoot+"/artifacts -mindepth 1").OK(c))
	})
}

func TestAnImageIsPulledWithTheUsersLoginAndPinned(t *testing.T) {
	freshBare(t)
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "pw" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	ref, err := name.ParseReference(server.Listener.Addr().String() + "/nginx:1")
	require.NoError(t, err)
	archives := saveNginx(t, "own", "foreign")
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: forArch(t, loadImage(t, archives[1]), otherArch)}, mutate.IndexAddendum{Add: loadImage(t, archives[0])})
	require.NoError(t, remote.WriteIndex(ref, index, remote.WithAuth(&authn.Basic{Username: "ops", Password: "pw"})))

	logins := t.TempDir()
	t.Setenv("DOCKER_CONFIG", logins)
	specs := nginxSpec("hosts: [h2]", "ref: '"+ref.String()+"'")
	apply(specs).Fails(t, 2, "docker login")
	login := fmt.Sprintf(`{"auths": {%q: {"username": "ops", "password": "pw"}}}`, ref.Context().RegistryStr())
	require.NoError(t, os.WriteFile(filepath.Join(logins, "config.json"), []byte(login), 0o600))
	apply(specs).OK(t)
	requirePage(t, "own")
	assert.Equal(t, "2\n", sh("h2", "ls "+hostRoot+"/artifacts | wc -l").OK(t), "it gets no layer of another architecture")
	digest, err := index.Digest()
	require.NoError(t, err)
	assert.Contains(t, ctl("export", "nginx").OK(t), ref.String()+"@"+digest.String())

	server.Close()
	ctl("service", "update", "nginx", "--placement", "h2,h4").OK(t)
	assert.Len(t, requirePage(t, "own"), 2)
}

func TestABadImageOrAFullDiskLeavesTheRunningVersionAlone(t *testing.T) {
	freshBare(t)
	// A reboot takes this small disk away again.
	t.Cleanup(func() {
		ctl("service", "rm", "nginx", "--yes").OK(t)
		reboot(t, "h6")
	})
	ctl("host", "maintenance", "enter", "h6").OK(t)
	sh("h6", `cp -a `+hostRoot+` /tmp/kept; mount -t tmpfs -o size=200m,mode=755 small `+hostRoot+`; cp -a /tmp/kept/. `+hostRoot+`; rm -r /tmp/kept`).OK(t)
	ctl("host", "maintenance", "exit", "h6").OK(t)
	good := saveNginx(t, "good")[0]
	applyImage := func(archive string) clitest.Result { return apply(nginxSpec("hosts: [h6]", "source: "+archive)) }
	applyImage(good).OK(t)
	running := requirePage(t, "good")[0]
	requireUntouched := func() {
		t.Helper()
		assert.Equal(t, strconv.Itoa(running.PID), unitProperty(t, requirePage(t, "good")[0], "MainPID"))
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, running.Name+"\n", sh("h6", "cd "+hostRoot+"; ls -A roots; ls -A incoming 2>/dev/null || true").OK(c))
		})
		awaitHealthy(t)
	}

	whole, err := os.ReadFile(good)
	require.NoError(t, err)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{whole[:len(whole)/2], flipped} {
		archive := filepath.Join(t.TempDir(), "damaged.tar")
		require.NoError(t, os.WriteFile(archive, damaged, 0o600))
		applyImage(archive).Fails(t, 2, "damaged.tar: it is damaged")
	}
	image := loadImage(t, good)
	applyImage(saveImage(t, forArch(t, image, otherArch))).Fails(t, 2, "the host is "+runtime.GOARCH+", and the image is only for "+otherArch)
	requireUntouched()

	applyImage(saveImage(t, withFile(t, image, "../../../../../../escaped", 1))).Fails(t, 1, "rolled back", "the path leaves the image's root")
	assert.Empty(t, sh("h6", "find / "+hostRoot+" -xdev -name escaped").OK(t))
	requireUntouched()

	apply(nginxSpec("hosts: [h6]", "source: "+good)+"  command: [absent]").Fails(t, 1, "rolled back", "it has no program absent")
	requireUntouched()

	// The first leaves room for the layer and not for the root, and the second for neither.
	for _, free := range []int{40, 2} {
		sh("h6", fmt.Sprintf(`cd %s; rm -f filler; head -c $(($(df --output=avail -m . | tail -n 1) - %d))M /dev/zero >filler`, hostRoot, free)).OK(t)
		applyImage(saveImage(t, withFile(t, image, "large", 5<<20))).Fails(t, 1, "rolled back", "the disk of "+hostRoot, "is full")
		requireUntouched()
	}
	sh("h6", "rm "+hostRoot+"/filler").OK(t)
}

// imageProbe is as probe, for BusyBox in an image.
const imageProbe = `
      can() { name=$1; shift; if ("$@") >/dev/null 2>&1; then printf '%s ' "$name"; fi; }
      {
        printf '%s ' "$(id -u):$(id -G)" "$FROM_IMAGE" "$BOTH" "$PWD" "$(cat /data/seed)"
        can write-root touch /written
        can write-run touch /run/nginx/written
        can write-own-files touch {{.Dir}}/.orchd/pace
        can see-host ls /srv/packages
        can reach-neighbour ls "/proc/$NEIGHBOUR/root/srv/packages"
        can signal-neighbour kill -0 "$NEIGHBOUR"
        can write-sysctl sh -c 'echo 4096 >/proc/sys/net/core/somaxconn'
        grep CapEff /proc/self/status
      } >"/data/$1"
      [ "$1" != daemon ] || exec sleep 1000d`

// landlockVersion is that of the kernel, which the containers share, or 0.
func landlockVersion() uintptr {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return version
}

func TestAnImagesChecksAndHooksRunInItAsItsUser(t *testing.T) {
	freshBare(t)
	archive := saveNginx(t, "one")[0]
	const noCapability, rootCapabilities = "CapEff:\t0000000000000000\n", "CapEff:\t00000000000004eb\n"
	// A process of the host has the very ids of the image's www-data.
	neighbour := strings.TrimSpace(sh("h3", "systemd-run -q -u neighbour --uid www-data -p Type=exec sleep infinity; systemctl show --value -p MainPID neighbour").OK(t))
	t.Cleanup(func() { sh("h3", "systemctl stop neighbour").OK(t) })
	reach, signal := "reach-neighbour ", "signal-neighbour "
	if landlock := landlockVersion(); landlock >= 6 {
		reach, signal = "", ""
	} else if landlock >= 2 {
		reach = ""
	}
	for i, c := range []struct{ user, ids, can string }{
		{"", "0:0", "write-root write-run " + signal + rootCapabilities},
		{"www-data", "33:33", reach + signal + noCapability},
		{"4242:4343", "4242:4343", noCapability},
	} {
		service := fmt.Sprint("probe", i)
		apply(fmt.Sprintf(`
service_type: %s
placement: {hosts: [h3]}
spec:
  image: {source: %s, data: /data}
  user: %s
  stateful: true
  env: {BOTH: spec, NEIGHBOUR: %s}
  command: [sh, /probe, daemon]
  health: {command: [sh, probe, check]}
  hooks: {before_add: [sh, probe, hook]}
  files:
  - {path: seed, once: true, content: seeded, mode: "0600"}
  - path: /probe
    content: &probe |%s
  - {path: probe, content: *probe}
`, service, archive, c.user, neighbour, imageProbe)).OK(t)
		folder := hostRoot + "/daemons/" + service + ".h3.0"
		for who, rest := range map[string]string{"daemon": "/var/www seeded", "check": folder + " seeded", "hook": folder + " "} {
			clitest.Eventually(t, func(collect *assert.CollectT) {
				assert.Equal(collect, c.ids+" yes spec "+rest+" "+c.can, sh("h3", "cat "+hostRoot+"/data/"+service+".0/"+who).OK(collect), who)
			})
		}
	}

	// A member whose data is gone does not start, even with no orchd to say so.
	ctl("pause").OK(t)
	sh("h3", "mv "+hostRoot+"/data/probe0.0 /root/; systemctl restart orchd-probe0.h3.0 || true").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, ctl("daemon", "logs", "probe0.h3.0").OK(c), "is missing") })
	sh("h3", "test $(systemctl show --value -p MainPID orchd-probe0.h3.0) = 0; mv /root/probe0.0 "+hostRoot+"/data/").OK(t)
	ctl("resume", "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		sh("h3", "test $(systemctl show --value -p MainPID orchd-probe0.h3.0) != 0").OK(c)
	})
}

func TestAnImageThatStartsAsRootHandsItsDataAndSecretsToItsOwnUser(t *testing.T) {
	freshBare(t)
	start("s3cret\n", "bin/orchctl", "secret", "set", "key")().OK(t)
	// As a database's entrypoint does.
	specs := fmt.Sprintf(`
service_type: db
placement: {hosts: [h4]}
spec:
  image: {source: %s, data: /var/lib/db}
  stateful: true
  env: {odd.name: '{{secret "key"}}'}
  command: [sh, -c, "busybox chown -R www-data /var/lib/db; exec /usr/bin/setpriv --reuid 33 sh -c 'cat /etc/key >>/var/lib/db/log; exec sleep 1000d'"]
  health: {command: [grep, -q, odd.name=s3cret, /proc/self/environ]}
  files: [{path: /etc/key, content: '{{secret "key"}} ', owner: www-data, on_change: none}]
`, saveNginx(t, "one")[0])
	apply(specs).OK(t)
	apply(specs + "  stop: {timeout: 10s}").OK(t)
	assert.Equal(t, "s3cret s3cret ", sh("h4", "test ! -e /var/lib/db; cat "+hostRoot+"/data/db.0/log").OK(t))

	// A start with no orchd takes the environment as the files have it by then.
	start("other\n", "bin/orchctl", "secret", "set", "key", "--no-restart")().OK(t)
	started := hostRoot + "/daemons/db.h4.0/.orchd/env.started"
	clitest.Eventually(t, func(c *assert.CollectT) { sh("h4", "test -e "+started).OK(c) })
	sh("h4", "systemctl restart orchd-db.h4.0; test ! -e "+started).OK(t)
}

func TestAnImagesUserCannotMoveWhereItsDataIsMounted(t *testing.T) {
	freshBare(t)
	var layer bytes.Buffer
	entries := tar.NewWriter(&layer)
	for _, folder := range []string{"home/app/", "home/app/state/", "home/app/state/data/"} {
		require.NoError(t, entries.WriteHeader(&tar.Header{Name: folder, Typeflag: tar.TypeDir, Mode: 0o700, Uid: 4242}))
	}
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: "home/app/link", Typeflag: tar.TypeSymlink, Linkname: "state", Uid: 4242}))
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: "chain", Typeflag: tar.TypeSymlink, Linkname: "/home/app/link"}))
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: "above-orchd", Typeflag: tar.TypeSymlink, Linkname: "/var"}))
	require.NoError(t, entries.Close())
	image, err := mutate.AppendLayers(loadImage(t, saveNginx(t, "one")[0]), static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	require.NoError(t, err)
	archive := saveImage(t, image)
	specs := fmt.Sprintf(`
service_type: app
placement: {hosts: [h5]}
spec:
  image: {source: %s, data: /home/app/link/data}
  user: "4242:4343"
  data_dir: /home/app/state/data
  command: [sh, "{{.Dir}}/probe"]
  health: {command: [sh, -c, 'test -s "$ORCH_DATA_DIR/can"']}
  files:
  - path: probe
    content: |
      can() { name=$1; shift; if ("$@") >/dev/null 2>&1; then printf '%%s ' "$name"; fi; }
      cd /home/app
      found=$(
        can write touch written state/written
        can delete busybox rm written state/written
        can unlock busybox chmod 777 .
        can move-link busybox mv link other-link
        can move-folder busybox mv state other-state
        can move-data busybox mv state/data state/other-data
      )
      echo "$found" >{{.DataDir}}/can
      exec sleep 1000d
`, archive)
	apply(specs).OK(t)
	assert.Equal(t, "can\nwrite delete \n", sh("h5", "cd /home/app/state/data/app.0; ls -A; cat can").OK(t))

	apply(strings.Replace(specs, "/home/app/link/data", "/above-orchd", 1)).Fails(t, 1, "image.data /above-orchd overlaps "+hostRoot)

	// The user may change a link in the middle of a chain, so the mount must not follow it.
	apply(`
service_type: chained
placement: {hosts: [h5]}
spec:
  image: {source: ` + archive + `, data: /chain/data}
  user: "4242:4343"
  command: [sleep, 1000d]
`).OK(t)
	mounts := sh("h5", `
		cd `+hostRoot+`/roots/chained.h5.0/rootfs/home/app
		mkdir -p elsewhere/data; ln -sfn elsewhere link
		systemctl restart orchd-chained.h5.0
		pid=$(systemctl show --value -p MainPID orchd-chained.h5.0)
		until [ "$(cat /proc/$pid/comm)" = sleep ]; do sleep 0.1; done
		cat /proc/$pid/mountinfo`).OK(t)
	assert.Contains(t, mounts, " /home/app/state/data ")
	assert.NotContains(t, mounts, "elsewhere")
}

func TestAnImageThatEndsAtOnceSaysWhy(t *testing.T) {
	freshBare(t)
	specs := "service_type: brief\nplacement: {hosts: [h5]}\nspec:\n  image: {source: " + saveNginx(t, "one")[0] + "}\n"
	apply(specs+"  command: [sh, -c, 'echo boom >&2; exit 3']").Fails(t, 1, "exited with status 3: boom")
	apply(specs+"  command: [/start]\n  files: [{path: /start, mode: '0755', content: '#!/bin/absent'}]").Fails(t, 1, "cannot run /start: the interpreter")
}
