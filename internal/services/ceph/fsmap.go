package ceph

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// fsMap is the part of "ceph fs dump" that we use.
type fsMap struct {
	Standbys    []mdsInfo    `json:"standbys"`
	Filesystems []fileSystem `json:"filesystems"`
}

type fileSystem struct {
	ID     int `json:"id"`
	MDSMap struct {
		Name   string             `json:"fs_name"`
		MaxMDS int                `json:"max_mds"`
		Flags  int                `json:"flags"`
		Info   map[string]mdsInfo `json:"info"`
	} `json:"mdsmap"`
}

type mdsInfo struct {
	Name       string `json:"name"`
	Rank       int    `json:"rank"`
	State      string `json:"state"`
	JoinFS     int    `json:"join_fscid"`
	LaggySince string `json:"laggy_since"`
}

func readFSMap(ctx context.Context, fleet services.Fleet) (m fsMap, err error) {
	err = askCeph(ctx, fleet, []command{{"fs", "dump"}}, &m)
	return m, err
}

func (m fsMap) names() []string {
	var names []string
	for _, fs := range m.Filesystems {
		names = append(names, fs.MDSMap.Name)
	}
	slices.Sort(names)
	return names
}

// resolveFS is pickFS among those that Ceph has, and those that the cluster's spec asks for.
func resolveFS(ctx context.Context, fleet services.Fleet, name string) (string, error) {
	declared := clusterConfig(fleet).FileSystems
	if slices.Contains(declared, name) {
		return name, nil
	}
	cluster, tended, err := tendedCluster(fleet)
	if err != nil {
		return "", err
	}
	if tended && !cluster.Formed {
		if fs, err := pickFS(declared, name); err == nil {
			return fs, nil
		}
		return "", fmt.Errorf("unknown file system %q%s: list it under spec.filesystems of the ceph service", name, words.DidYouMean(name, declared))
	}
	m, err := readFSMap(ctx, fleet)
	if err != nil {
		return "", err
	}
	return pickFS(spec.SortedSet(append(m.names(), declared...)), name)
}

// pickFS returns the file system with the name, or the only one if the name is empty.
func pickFS(names []string, name string) (string, error) {
	switch {
	case slices.Contains(names, name):
		return name, nil
	case len(names) == 0 && name == "":
		return "", fmt.Errorf("there is no file system in Ceph: make one with ceph fs new")
	case len(names) == 0:
		return "", fmt.Errorf("unknown file system %q: Ceph has none; make one with ceph fs new", name)
	case name != "":
		return "", fmt.Errorf("unknown file system %q%s: Ceph has %s", name, words.DidYouMean(name, names), strings.Join(names, ", "))
	case len(names) > 1:
		return "", fmt.Errorf("name the file system: Ceph has %s", strings.Join(names, ", "))
	}
	return names[0], nil
}

// health has every MDS in the map, by daemon name.
func (m fsMap) health() map[string]spec.Health {
	all := map[string]spec.Health{}
	put := func(info mdsInfo, h spec.Health) {
		h.Alive = info.LaggySince == ""
		h.Ready = h.Alive && slices.Contains([]string{"up:active", "up:standby", "up:standby-replay"}, info.State)
		if !h.Alive {
			h.Detail += ", laggy"
		}
		// After a crash the old incarnation may be listed beside the new one.
		if name := TypeMDS + "." + info.Name; !all[name].Alive {
			all[name] = h
		}
	}
	for _, fs := range m.Filesystems {
		for _, info := range fs.MDSMap.Info {
			h := spec.Health{Role: "active", Active: true, Detail: fmt.Sprintf("%s, rank %d of %s", info.State, info.Rank, fs.MDSMap.Name)}
			h.Group = fs.MDSMap.Name
			if info.State == "up:standby-replay" {
				h.Role = "standby-replay"
				h.Active = false
			}
			// The monitors replace an MDS that is not bound to its file system with a standby that is.
			h.Yields = info.JoinFS != fs.ID
			put(info, h)
		}
	}
	for _, info := range m.Standbys {
		put(info, spec.Health{Role: "standby", Detail: info.State})
	}
	return all
}
