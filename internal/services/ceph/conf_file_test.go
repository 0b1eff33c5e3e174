package ceph

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACephConfIsReadAsCephReadsIt(t *testing.T) {
	for text, want := range map[string]confFile{
		"":                                    {},
		"[ global ] # all\r\n a b-c = 1 \r\n": {"global": {"a_b_c": "1"}},
		"[a]\nx=1\n[b]\nx=2\n[a]\nx=3":        {"a": {"x": "3"}, "b": {"x": "2"}},
		"[a]\n# x = 1\n; y = 2\nz = 3 ; 4":    {"a": {"z": "3"}},
		"[a]\nx = \"1 # 2\" # 3\ny = '4;5'":   {"a": {"x": "1 # 2", "y": "4;5"}},
		"[a]\nx = 1\\#2\ny = k=v\nz =":        {"a": {"x": "1#2", "y": "k=v", "z": ""}},
		"[a]\nx = [v2:a] \\\n[v2:b]\ny = 1":   {"a": {"x": "[v2:a] [v2:b]", "y": "1"}},
	} {
		assert.Equal(t, want, parseConf(text), text)
	}
}

func TestASettingIsReadBackAsItself(t *testing.T) {
	for _, value := range []string{"", "plain", "a b=c", "a#b", "a;b", `"quoted"`, "'it'", `a\b`, "é"} {
		assert.Equal(t, value, globalOptions("[global]\n" + setting("x", value) + "\n")["x"])
	}
}

func TestOnlyMonHostChangesInACephConf(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "[global]\n\tmon_host = new\n",
		"[osd]\nx = 1":                          "[osd]\nx = 1\n[global]\n\tmon_host = new\n",
		"# ours\n[global]\nx=1\nmon host=old\n": "# ours\n[global]\n\tmon_host = new\nx=1\n",
		"[global]\nmon_host = a \\\n b\nx=1\n":  "[global]\n\tmon_host = new\nx=1\n",
		"[global]\n# mon_host = a\n":            "[global]\n\tmon_host = new\n# mon_host = a\n",
		"[global]\nmon_host_override = a\n":     "[global]\n\tmon_host = new\nmon_host_override = a\n",
		"[global]\n[client]\nmon-host = a\n":    "[global]\n\tmon_host = new\n[client]\n",
		"[osd]\nx = \\\nmon_host = 1\n":         "[osd]\nx = \\\nmon_host = 1\n[global]\n\tmon_host = new\n",
		"[osd]\nx = 1\\\n":                      "[osd]\nx = 1\\\n\n[global]\n\tmon_host = new\n",
		"[global]\n[global]\n":                  "[global]\n\tmon_host = new\n[global]\n",
	} {
		assert.Equal(t, want, withMonHost(text, "new"), text)
		assert.Equal(t, want, withMonHost(want, "new"), "a second time")
	}
}
