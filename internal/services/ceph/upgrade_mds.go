package ceph

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/services"
)

// Two versions of the MDS cannot share a file system, so each has one rank and no standby-replay while its daemons are upgraded.

// allowStandbyReplay is that bit of an MDS map's flags.
const allowStandbyReplay = 1 << 5

// ranksRecord has the file systems' settings from before the upgrade. It commits before they are changed, and goes once they are back.
type ranksRecord struct {
	asRead
	FileSystems []rankSettings `json:"filesystems"`
}

type rankSettings struct {
	// ID keeps a later file system of the same name from getting them.
	ID            int  `json:"id"`
	MaxMDS        int  `json:"max_mds"`
	StandbyReplay bool `json:"standby_replay,omitempty"`
}

func (*ranksRecord) key() string { return ranksKey }

func readRanks(fleet services.Fleet) (*ranksRecord, error) {
	found, err := readRecords[ranksRecord](fleet, ranksKey)
	if len(found) == 0 {
		return new(ranksRecord), err
	}
	return found[0], nil
}

func (r *ranksRecord) find(id int) (rankSettings, bool) {
	if i := slices.IndexFunc(r.FileSystems, func(s rankSettings) bool { return s.ID == id }); i >= 0 {
		return r.FileSystems[i], true
	}
	return rankSettings{}, false
}

func (fs fileSystem) rankSettings() rankSettings {
	return rankSettings{ID: fs.ID, MaxMDS: fs.MDSMap.MaxMDS, StandbyReplay: fs.MDSMap.Flags&allowStandbyReplay != 0}
}

func (fs fileSystem) set(setting, value string) command {
	return command{"fs", "set", fs.MDSMap.Name, setting, value}
}

// reduceToOneRank returns nil once the other ranks have handed their work over.
func reduceToOneRank(ctx context.Context, fleet services.Fleet) error {
	m, err := readFSMap(ctx, fleet)
	if err != nil {
		return err
	}
	record, err := readRanks(fleet)
	if err != nil {
		return err
	}
	var commands []command
	for _, fs := range m.Filesystems {
		current := fs.rankSettings()
		if _, noted := record.find(fs.ID); !noted && (current.StandbyReplay || current.MaxMDS > 1) {
			record.FileSystems = append(record.FileSystems, current)
		}
		if current.StandbyReplay {
			commands = append(commands, fs.set("allow_standby_replay", "false"))
		}
		if current.MaxMDS > 1 {
			commands = append(commands, fs.set("max_mds", "1"))
		}
	}
	if len(commands) > 0 {
		if err := save(ctx, fleet, record); err != nil {
			return unavailable{err}
		}
		if _, err := runCeph(ctx, fleet, fleet.Change, commands...); err != nil {
			return err
		}
	}
	for _, fs := range m.Filesystems {
		for _, info := range fs.MDSMap.Info {
			if info.Rank != 0 || info.State != "up:active" {
				return unavailable{fmt.Errorf("waiting until %s has one active MDS: mds.%s is %s, with rank %d", fs.MDSMap.Name, info.Name, info.State, info.Rank)}
			}
		}
	}
	return nil
}

// restoreRanks leaves alone a setting that someone has changed since.
func restoreRanks(ctx context.Context, fleet services.Fleet) error {
	record, err := readRanks(fleet)
	if err != nil || len(record.FileSystems) == 0 {
		return err
	}
	m, err := readFSMap(ctx, fleet)
	if err != nil {
		return err
	}
	var commands []command
	for _, fs := range m.Filesystems {
		before, _ := record.find(fs.ID)
		if before.MaxMDS > 1 && fs.MDSMap.MaxMDS == 1 {
			commands = append(commands, fs.set("max_mds", strconv.Itoa(before.MaxMDS)))
		}
		if before.StandbyReplay {
			commands = append(commands, fs.set("allow_standby_replay", "true"))
		}
	}
	if len(commands) > 0 {
		if _, err := runCeph(ctx, fleet, fleet.Change, commands...); err != nil {
			return fmt.Errorf("cannot restore max_mds and allow_standby_replay: %w", err)
		}
	}
	if err := fleet.Write(ctx, deletionOf(record)); err != nil {
		return unavailable{err}
	}
	return nil
}
