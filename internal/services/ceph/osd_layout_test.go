package ceph

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

func layOut(h *hostDisks, id string, config OSDConfig) *layout {
	l := newLayout(h, driveGroup(id, config))
	l.addOSDs(l.selectData())
	return l
}

// sketch has a text for each OSD, with its volumes as DISK:SIZE in whole GiB.
func sketch(osds []*osdRecord) (texts []string) {
	for _, o := range osds {
		var volumes []string
		for _, v := range o.Volumes {
			volumes = append(volumes, fmt.Sprint(path.Base(v.Path), ":", (v.Size+gib/2)/gib))
		}
		texts = append(texts, strings.Join(volumes, " "))
	}
	return texts
}

func TestADriveGroupLaysOutItsDisks(t *testing.T) {
	for name, c := range map[string]struct {
		group   OSDConfig
		want    []string
		warning string
	}{
		"all":              {group: OSDConfig{Data: everyDisk}, want: []string{"a:100", "b:100", "c:100", "x:60", "y:12"}},
		"a limit":          {group: OSDConfig{Data: DiskFilter{All: true, Limit: 2}}, want: []string{"a:100", "b:100"}},
		"several on each":  {group: OSDConfig{Data: solid, PerDevice: 2}, want: []string{"x:30", "x:30", "y:6", "y:6"}},
		"a shared DB":      {group: OSDConfig{Data: spinning, DB: byPath("x")}, want: []string{"a:100 x:20", "b:100 x:20", "c:100 x:20"}},
		"two DB disks":     {group: OSDConfig{Data: spinning, DB: solid}, want: []string{"a:100 x:30", "b:100 y:6", "c:100 x:30"}},
		"all but the DB's": {group: OSDConfig{Data: everyDisk, DB: solid}, want: []string{"a:100 x:30", "b:100 y:6", "c:100 x:30"}},
		"a DB and a WAL":   {group: OSDConfig{Data: byPath("a", "b"), DB: byPath("x"), WAL: solid}, want: []string{"a:100 x:30 y:6", "b:100 x:30 y:6"}},
		"slots to spare":   {group: OSDConfig{Data: byPath("a"), DB: byPath("x"), DBSlots: 6}, want: []string{"a:100 x:10"}},
		"too few slots": {
			group: OSDConfig{Data: spinning, DB: byPath("x"), DBSlots: 2},
			want:  []string{"a:100 x:30", "b:100 x:30"}, warning: "/dev/c is left alone: no disk of db_devices has room",
		},
		"a size that LVM's own room leaves no third of": {
			group: OSDConfig{Data: spinning, WAL: byPath("x"), WALSize: 20 << 30},
			want:  []string{"a:100 x:20", "b:100 x:20"}, warning: "/dev/c is left alone: no disk of wal_devices has room",
		},
		"raw shares nothing": {
			group: OSDConfig{Data: spinning, DB: solid, Method: methodRaw},
			want:  []string{"a:100 x:60", "b:100 y:12"}, warning: "/dev/c is left alone",
		},
		"a path that is missing": {group: OSDConfig{Data: byPath("a", "z")}, want: []string{"a:100"}, warning: "h1 has no whole disk /dev/z"},
		"a path that is in use":  {group: OSDConfig{Data: byPath("root")}, warning: "it is mounted on /"},
	} {
		t.Run(name, func(t *testing.T) {
			root := ssd("root", 100)
			root.Mounts = []string{"/"}
			h := hostWith(root, hdd("a", 100), hdd("b", 100), hdd("c", 100), ssd("x", 60), ssd("y", 12))
			l := layOut(h, "g", c.group)
			assert.Equal(t, c.want, sketch(l.added))
			assert.Equal(t, c.warning == "", len(l.warnings) == 0, l.warnings)
			assert.Contains(t, strings.Join(l.warnings, "\n"), c.warning)
			for _, o := range l.added {
				assert.Equal(t, c.group.isRaw(), o.Volumes[0].Group == "")
			}
			assert.Empty(t, layOut(h, "g", c.group).added, "a second plan")
		})
	}
}

func TestEachOSDGetsItsClassAndSecretsOfItsOwn(t *testing.T) {
	data := DiskFilter{Paths: []DiskPath{{Path: "/dev/a"}, {Path: "/dev/b", Class: "fast"}}}
	osds := layOut(hostWith(hdd("a", 10), hdd("b", 10), ssd("x", 10)), "g", OSDConfig{Data: data, DB: solid, Class: "slow", Encrypted: true}).added
	require.Len(t, osds, 2)
	assert.Equal(t, []string{"slow", "fast"}, []string{osds[0].Class, osds[1].Class})
	var unique []string
	for _, o := range osds {
		unique = append(unique, o.UUID, o.Passphrase, o.Volumes[0].LUKS, o.Volumes[1].LUKS)
	}
	assert.NotContains(t, unique, "")
	assert.Len(t, spec.SortedSet(unique), len(unique))
}

func TestANewDiskTakesAKeptIDAndOnlyRoomThatWasZapped(t *testing.T) {
	for name, c := range map[string]struct {
		removal removal
		ids     []int
	}{
		"replaced and zapped": {removal{Replace: true, Zap: true}, []int{4}},
		"removed and zapped":  {removal{Zap: true}, []int{noID}},
		"not zapped":          {removal{Replace: true}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			h, group := hostWith(hdd("a", 100), hdd("b", 100), ssd("x", 60)), OSDConfig{Data: spinning, DB: solid}
			old := layOut(h, "g", group).added[0]
			old.ID, old.State, old.Removal = 4, osdRemoved, &c.removal
			old.KeptID, old.Wiped = c.removal.Replace, c.removal.Zap
			h.hold("wwn-a", "wwn-x")
			h.disks = append(h.disks, hdd("c", 200), hdd("d", 200))
			var ids []int
			for _, o := range layOut(h, "g", group).added {
				ids = append(ids, o.ID)
				assert.Equal(t, o.ID == 4, o.Reuses)
				assert.Equal(t, "/dev/c", o.Volumes[0].Path)
				assert.Equal(t, old.Volumes[1], o.Volumes[1], "the same volume group and size")
				assert.False(t, old.holdsID(), "an ID is given once")
			}
			assert.Equal(t, c.ids, ids)
		})
	}
}

func randomGroup(random *rand.Rand) OSDConfig {
	filter := func() DiskFilter {
		f := []DiskFilter{spinning, solid, {Size: "50G:"}, {Size: ":50G"}, byPath("d0", "d3")}[random.IntN(5)]
		f.Limit = random.IntN(3)
		return f
	}
	group := OSDConfig{Data: filter(), PerDevice: random.IntN(4)}
	if random.IntN(4) == 0 {
		group.Data = everyDisk
	}
	if random.IntN(2) == 0 {
		group.DB, group.DBSlots, group.DBSize = filter(), random.IntN(5), quantity.Bytes(random.Int64N(2)*random.Int64N(30*gib))
	}
	if random.IntN(3) == 0 {
		group.WAL, group.WALSlots, group.WALSize = filter(), random.IntN(5), quantity.Bytes(random.Int64N(2)*random.Int64N(5*gib))
	}
	if random.IntN(4) == 0 {
		group = OSDConfig{Data: group.Data, DB: group.DB, WAL: group.WAL, Method: methodRaw}
	}
	return group
}

func TestNoLayoutUsesAnUnavailableDiskOrOverfillsOne(t *testing.T) {
	reasons := slices.Sorted(maps.Keys(blemishes))
	made := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		h, usable := hostWith(), map[string]spec.Disk{}
		groups := []OSDConfig{randomGroup(random), randomGroup(random)}
		// Disks come in three lots, so that later plans meet ones that are partly used.
		for range 3 {
			for range 1 + random.IntN(5) {
				d := hdd(fmt.Sprint("d", len(h.disks)), 5)
				d.Size, d.Rotational = d.Size+random.Int64N(100*gib), random.IntN(2) == 0
				switch random.IntN(8) {
				case 0, 1:
					blemishes[reasons[random.IntN(len(reasons))]](&d)
				case 2:
					h.hold(d.ID)
				default:
					usable[d.ID] = d
				}
				h.disks = append(h.disks, d)
			}
			for i, group := range groups {
				require.NoError(t, group.validate())
				layOut(h, fmt.Sprint("g", i), group)
			}
		}
		checkVolumes(t, seed, h.osds, usable)
		made += len(h.osds)
	}
	assert.Greater(t, made, 1000, "the layouts are not all empty")
}

func checkVolumes(t *testing.T, seed uint64, osds []*osdRecord, usable map[string]spec.Disk) {
	t.Helper()
	used, uses := map[string]int64{}, map[string]string{}
	for _, o := range osds {
		for _, v := range o.Volumes {
			require.Contains(t, usable, v.Disk, "seed %d", seed)
			use, room := o.Service+" "+v.Role+" "+v.Group, usable[v.Disk].Size
			if earlier, shared := uses[v.Disk]; shared {
				require.Equal(t, earlier, use, "seed %d: a disk has one drive group, role and volume group", seed)
			}
			if v.Group != "" {
				room = (room - 1<<20) / (4 << 20) * (4 << 20) // the whole extents after LVM's own first MiB
				require.Zero(t, v.Size%(4<<20), "seed %d", seed)
			}
			uses[v.Disk] = use
			used[v.Disk] += v.Size
			require.Positive(t, v.Size, "seed %d", seed)
			require.LessOrEqual(t, used[v.Disk], room, "seed %d: %s", seed, v.Disk)
		}
	}
}

func TestAnOSDThatWasNeverWrittenTakesNoRoom(t *testing.T) {
	h, group := hostWith(hdd("a", 100), hdd("b", 100), ssd("x", 60)), OSDConfig{Data: spinning, DB: solid}
	givenUp := layOut(h, "g", group).added[0]
	givenUp.beginRemoval(removal{Zap: true})
	givenUp.State = osdRemoved
	h.disks[0] = hdd("c", 100)
	assert.Equal(t, []string{"c:100 x:30"}, sketch(layOut(h, "g", group).added))
}
