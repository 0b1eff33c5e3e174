package simhost

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScriptsEndAsInARealShell(t *testing.T) {
	for name, script := range map[string]string{
		"words":          `a='x  y'; printf '<%s>' $a "$a" "${b:-none}" "${a%y}" $((1 + 2)); printf '%05d %%\n' 42`,
		"arguments":      `sh -c 'echo "$0" $# "$2"; for each; do echo "$each"; done' name one 'two words'`,
		"environment":    `A=1; export B=2; C=3 sh -c 'echo "$A/$B/$C"'; echo "$C"`,
		"a failure":      `echo before; false; echo after`,
		"conditions":     `false && echo no; ! true; false || echo yes; if false; then :; elif [ 1 -lt 2 ]; then echo elif; else echo else; fi`,
		"a substitution": `a=$(echo one; exit 3) || echo "$? $a"; b=$(false); echo after`,
		"loops":          `for n in 1 2 3 4; do [ $n != 2 ] || continue; [ $n != 4 ] || break; echo $n; done; until true; do echo no; done`,
		"case":           `for w in a/b 'x*' xy; do case $w in 'x*') echo literal ;; a* | b) echo glob ;; *) ;; esac; done`,
		"functions":      `f() { echo "$1"; return 4; echo no; }; f one || echo $?`,
		"subshells":      `a=1; (a=2; cd /; exit 5) || echo $? $a; [ "$(echo $$)" = $$ ]`,
		"exec":           `p=$$ exec sh -c '[ $$ = "$p" ] && exit 7'; echo no`,
		"pipes":          `seq 3 | { read -r first; echo "got $first"; cat; }; seq 12 | grep 1 | wc -l; : | read -r _ || echo empty`,
		"redirection":    `echo a >f; echo b >>f; cat <f; cat missing 2>/dev/null || echo failed; { echo e >&2; } 2>&1; echo 'v=1' >f; . ./f; echo $v`,
		"a trap":         `trap 'echo caught' USR1; trap 'echo bye' EXIT; kill -USR1 $$; echo on; exit 2`,
		"an ignored one": `trap '' TERM; sh -c 'kill $$; echo alive'`,
		"a killed child": `sleep 600 & kill -KILL $!; wait $! || echo $?`,
		"no program":     `no-such-program`,
		"links":          `mkdir -p d/e; echo x >d/e/f; ln -s d/e l; cat l/*; readlink l; find l/. -mindepth 1; rm l; ls d/e; ln -s o o; [ ! -e o ]`,
		"moves":          `mkdir d; : >f; chmod 640 f; echo x >f; mv f d; stat -c '%n %a' d/*; rm d || echo refused; rm -r d; ls`,
	} {
		t.Run(name, func(t *testing.T) {
			realShell := exec.CommandContext(t.Context(), "sh", "-ec", script)
			realShell.Dir = t.TempDir()
			want, _ := realShell.Output() // the status says it all
			require.NotNil(t, realShell.ProcessState)

			machine := New(Config{})
			defer machine.PowerOff()
			stdout, stderr, status := machine.Sh(script)
			assert.Equal(t, string(want), stdout, stderr)
			assert.Equal(t, realShell.ProcessState.ExitCode(), status, stderr)
		})
	}
}
