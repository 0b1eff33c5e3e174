package spec

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
)

// plainConfig is a config that is nothing but its traits.
type plainConfig Traits

func (plainConfig) Driver() string { return "plain" }

func (c plainConfig) Traits() Traits { return Traits(c) }

func TestWhereADataDirMayBe(t *testing.T) {
	hosts := []inventory.Host{{Dir: "/home/ops/.orchd"}}
	services := []Service{{Type: "db", Config: plainConfig{DataDir: "/srv/data"}}, {Type: "wal", Config: plainConfig{DataDir: "/mnt/new.3/wal"}}}
	for dir, refusal := range map[string]string{
		"/srv/data":                       "",
		"/srv":                            "",
		"/srv/data/db.0x":                 "",
		"/srv/data/db":                    "",
		"/var/lib/orchd-hosted":           "",
		"/var/lib/orchd-host/data":        "",
		"/srv/data/db.0":                  "inside a data folder of db",
		"/srv/data/db.12/wal":             "inside a data folder of db",
		"/srv/data/db.1.removed-7/x":      "inside a data folder of db",
		"/mnt":                            "would hold /mnt/new.3/wal",
		"/var/lib/orchd-host":             "orchd's own",
		"/var/lib/orchd-host/new":         "orchd's own",
		"/var/lib/orchd-host/data/db.0/x": "orchd's own",
		"/home/ops/.orchd/run":            "orchd's own",
	} {
		err := DataRoot{Service: "new", Dir: dir}.Check(slices.Values(hosts), slices.Values(services))
		if refusal == "" {
			assert.NoError(t, err, dir)
		} else {
			assert.ErrorContains(t, err, refusal, dir)
		}
	}
}
