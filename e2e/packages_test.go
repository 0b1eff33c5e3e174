//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/spec"
)

// requiring is a service on one host that only sleeps.
func requiring(service, host, requires string) string {
	return fmt.Sprintf("service_type: %s\nplacement: {hosts: [%s]}\nspec: {command: [sleep, infinity], requires: %s}\n---\n", service, host, requires)
}

func awaitReason(t *testing.T, service, want string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) {
		daemons := daemonsOf(c, service)
		require.NotEmpty(c, daemons)
		assert.Contains(c, daemons[0].Reason, want)
	})
}

// debs defines make_deb NAME VERSION [CONTROL LINE], which offers a package with a service that its scripts enable and restart by every means.
const debs = `
make_deb() {
	tree=$(mktemp -d) && chmod 755 "$tree" && mkdir -p "$tree/DEBIAN" "$tree/lib/systemd/system"
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: for tests\n%b' "$1" "$2" "${3:+$3\n}" >"$tree/DEBIAN/control"
	printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >"$tree/lib/systemd/system/$1.service"
	printf '#!/bin/sh\nwhile [ -e /run/hold-%s ]; do touch /run/holding; sleep 0.1; done\n' "$1" >"$tree/DEBIAN/postinst"
	printf 'systemctl daemon-reload; systemctl enable %s; systemctl restart %s; deb-systemd-invoke restart %s\n' "$1" "$1" "$1" >>"$tree/DEBIAN/postinst"
	chmod 755 "$tree/DEBIAN/postinst"
	cd /srv/packages && dpkg-deb --build "$tree" "$1_$2.deb" >/dev/null
	{ dpkg-deb --field "$1_$2.deb"; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$1_$2.deb" "$(stat -c %s "$1_$2.deb")" "$(sha256sum <"$1_$2.deb" | cut -d' ' -f1)"; } >>Packages
}
`

func TestAMissingPackageOrAHeldLockHoldsUpNothingElse(t *testing.T) {
	freshBare(t)
	sh("h3", debs+"make_deb wanted 1; make_deb slow 1; make_deb later 1").OK(t)
	apply(requiring("missing", "h3", "{packages: [wanted, no.such]}")+requiring("fine", "h3", "{packages: [wanted]}")).
		Fails(t, 1, "h3: cannot install no.such: Unable to locate package no.such")
	assert.Equal(t, spec.DaemonRunning, daemonsOf(t, "fine")[0].State)
	ctl("service", "rm", "missing", "--yes").OK(t)

	sh("h3", `touch /run/hold-slow; systemd-run -q dpkg -i /srv/packages/slow_1.deb; until [ -e /run/holding ]; do sleep 0.05; done`).OK(t)
	apply(requiring("later", "h3", "{packages: [later]}"), "--detach").OK(t)
	awaitReason(t, "later", "waiting for the package lock, which dpkg (pid ")
	apply(requiring("ready", "h3", "{packages: [wanted], users: [ready]}")).OK(t)
	assert.Regexp(t, `^uid=\d{3}\(ready\) gid=\d{3}\(ready\)`, sh("h3", "id ready; rm /run/hold-slow").OK(t))
	awaitState(t, "later.h3.0", "Running")
	assert.Equal(t, "active\ninactive\nenabled\ndisabled\n", sh("h3", "systemctl is-active slow later || true; systemctl is-enabled slow later || true").OK(t))
}

func TestAnInstallUpgradesOnlyWhatItMustAndRestartsAndRemovesNothing(t *testing.T) {
	freshBare(t)
	const ownPolicy = "#!/bin/sh\n# the owner's\nexit 104\n"
	const state = `dpkg-query -W named depended; systemctl show --value -p MainPID named depended; systemctl is-enabled named depended; cat /usr/sbin/policy-rc.d`
	before := sh("h4", debs+`make_deb named 1; make_deb depended 1; dpkg -i named_1.deb depended_1.deb >/dev/null
		make_deb named 2; make_deb depended 2; make_deb new 1 'Depends: depended (>= 2)'; make_deb rival 1 'Conflicts: named'
		printf %s `+quote(ownPolicy)+` >/usr/sbin/policy-rc.d; chmod 755 /usr/sbin/policy-rc.d; `+state).OK(t)
	t.Cleanup(func() { sh("h4", "rm /usr/sbin/policy-rc.d").OK(t) })

	apply(requiring("new", "h4", "{packages: [named, new]}")).OK(t)
	apply(requiring("rival", "h4", "{packages: [rival]}")).Fails(t, 1, "cannot install rival", "remove is disabled")
	assert.Equal(t, strings.Replace(before, "depended\t1", "depended\t2", 1), sh("h4", state).OK(t))
	sh("h4", "! systemctl is-active new && ! systemctl is-enabled new").OK(t)
}

func TestAPackageThatIsRemovedUnderItsDaemonIsPutBack(t *testing.T) {
	freshBare(t)
	apply("service_type: cache\nplacement: {hosts: [h4]}\nspec: {command: [memcached], user: nobody, requires: {packages: [memcached]}}").OK(t)
	sh("h4", "apt-get remove -y memcached; systemctl restart orchd-cache.h4.0").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		sh("h4", "command -v memcached && systemctl is-active orchd-cache.h4.0").OK(c)
	})
}

func TestAnInstallOutlastsItsHelperAndAPowerCut(t *testing.T) {
	freshBare(t)
	for name, interrupt := range map[string]func(){
		"killed": func() {
			sh("h5", `for exe in /proc/[0-9]*/exe; do
				case $(readlink "$exe") in */orchd-host) pid=${exe%/exe} && kill -9 "${pid#/proc/}" ;; esac
			done`).OK(t)
			awaitReason(t, "killed", "waiting for the package lock")
			sh("h5", "rm /run/hold-killed").OK(t)
		},
		"cut": func() { docker(t, "restart -t 0 -s KILL", "h5") },
	} {
		sh("h5", debs+"rm -f /run/holding; touch /run/hold-"+name+"; make_deb "+name+" 1").OK(t)
		apply(requiring(name, "h5", "{packages: ["+name+"]}"), "--detach").OK(t)
		clitest.Eventually(t, func(c *assert.CollectT) { sh("h5", "test -e /run/holding").OK(c) })
		interrupt()
		awaitState(t, name+".h5.0", "Running")
		clitest.Eventually(t, func(c *assert.CollectT) {
			found := sh("h5", fmt.Sprintf("systemctl is-active %[1]s || true; systemctl is-enabled %[1]s || true; dpkg --audit; find /usr/sbin -name 'policy-rc.d*'", name))
			assert.Equal(c, "inactive\ndisabled\n", found.OK(c), name)
		})
	}
}

func TestDnfInstallsFromARepositoryAndStartsNothing(t *testing.T) {
	freshBare(t)
	apply(requiring("tools", "h6", "{packages: [dnf, rpm, createrepo-c]}")).OK(t)
	t.Cleanup(func() { sh("h6", "mv /root/apt-get /usr/bin/").OK(t) })
	sh("h6", `mv /usr/bin/apt-get /root/
		mkdir -p /srv/rpms /etc/yum.repos.d /etc/dnf/vars && cd /srv/rpms
		make_rpm() {
			cat >/tmp/spec <<-END
				Name: $1
				Version: $2
				Release: 1
				Summary: for tests
				License: none
				BuildArch: noarch
				AutoReqProv: no
				${3-}
				%description
				%install
				mkdir -p %{buildroot}/usr/lib/systemd/system
				printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >%{buildroot}/usr/lib/systemd/system/$1.service
				%post -p <lua>
				os.execute("/usr/bin/systemctl daemon-reload; /usr/bin/systemctl enable $1; /usr/bin/systemctl restart $1")
				%files
				/usr/lib/systemd/system/$1.service
			END
			rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' /tmp/spec
		}
		make_rpm old 1 && rpm -i noarch/old-1-1.noarch.rpm
		make_rpm old 2; make_rpm library 1; make_rpm extra 1; make_rpm server 1 "$(printf 'Requires: library\nRecommends: extra')"
		createrepo_c --quiet .
		printf '[local]\nname=local\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
		echo 1 >/etc/dnf/vars/releasever
		systemctl is-active old`).OK(t)
	pid := sh("h6", "systemctl show --value -p MainPID old").OK(t)

	apply(requiring("server", "h6", "{packages: {apt: [other], dnf: [old, server]}}")+requiring("missing", "h6", "{packages: [nosuch]}")).
		Fails(t, 1, "h6: cannot install nosuch: No match for argument: nosuch")
	assert.Equal(t, spec.DaemonRunning, daemonsOf(t, "server")[0].State)
	assert.Equal(t, "library-1\nold-1\nserver-1\n", sh("h6", `rpm -qa --qf '%{NAME}-%{VERSION}\n' | sort`).OK(t))
	assert.Equal(t, "inactive\ndisabled\nenabled\n"+pid, sh("h6", "systemctl is-active server || true; systemctl is-enabled server old; systemctl show --value -p MainPID old").OK(t))
}

func TestAHostWithNoSudoIsOnlyChecked(t *testing.T) {
	freshBare(t)
	admin(t, "h1", `id owner || useradd -m owner; trust owner "$key"`)
	ctl("host", "set", "h1", "--user", "owner", "--no-sudo").OK(t)
	t.Cleanup(func() {
		for _, service := range []string{"has", "lacks"} {
			ctl("service", "rm", service, "--yes").OK(t)
		}
		ctl("host", "set", "h1", "--user", "root", "--no-sudo=false").OK(t)
	})
	apply(requiring("has", "h1", "{packages: [systemd], users: [owner], sysctls: {kernel.ostype: Linux}}")).OK(t)
	for requires, want := range map[string]string{
		"{packages: [memcached]}":            "h1: install memcached yourself",
		"{users: [absent]}":                  "h1: make the user absent yourself",
		"{sysctls: {net.core.somaxconn: 7}}": "cannot set net.core.somaxconn to 7",
	} {
		apply(requiring("lacks", "h1", requires)).Fails(t, 1, want, "--no-sudo")
	}
}
