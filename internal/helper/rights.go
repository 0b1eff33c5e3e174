package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// rights are what a confined daemon's processes have. They are in its rightsFile, which only root can change.
// A launcher of an earlier release may read that, so fields may only be added.
type rights struct {
	UID, GID int
	Groups   []int
	// Capabilities has a bit for each, by its number.
	Capabilities uint64
	Strict       bool
	InImage      bool
	Home         string
}

// readRights takes the daemon's folder.
func readRights(folder string) (r rights, err error) {
	text, err := os.ReadFile(path.Join(folder, rightsFile))
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(text, &r)
}

// findRights looks the install's user and groups up, in its image first if it has one.
func (b *batch) findRights(ctx context.Context, in *install) (r rights, err error) {
	c := in.Confinement
	if c.Image != nil {
		r, err = b.imageUser(ctx, in.imageAccounts, in.User)
	} else {
		r, err = b.hostUser(ctx, cmp.Or(in.User, "root"))
	}
	if err != nil {
		return r, err
	}
	for _, name := range c.Groups {
		gid, err := in.imageAccounts.findGroup(ctx, name)
		if err != nil {
			return r, err
		}
		r.Groups = append(r.Groups, gid)
	}
	r.Capabilities, r.Strict, r.InImage = c.Capabilities, c.Strict, c.Image != nil
	if r.UID == 0 {
		r.Capabilities |= c.RootCapabilities
	}
	return r, nil
}

func (h *host) hostUser(ctx context.Context, name string) (rights, error) {
	user, err := h.accounts.find(ctx, name)
	if err != nil {
		return rights{}, err
	}
	credential, err := credentialOf(ctx, user)
	if err != nil {
		return rights{}, err
	}
	return rights{UID: user.uid, GID: user.gid, Groups: groupsOf(*credential), Home: user.home}, nil
}

// imageUser takes USER or USER:GROUP, as names or numbers. A name that the image does not have may be one of the host's.
func (h *host) imageUser(ctx context.Context, image imageAccounts, given string) (r rights, err error) {
	name, group, hasGroup := strings.Cut(given, ":")
	r, found := image.findUser(name)
	if uid, isNumber := parseID(name); !found && isNumber {
		r = rights{UID: uid, Home: "/"}
	} else if !found {
		user, err := h.accounts.find(ctx, name)
		if err != nil {
			return r, fmt.Errorf("neither the image nor the host has a user %s", name)
		}
		r = rights{UID: user.uid, GID: user.gid, Home: "/"}
	}
	if hasGroup {
		r.Groups = nil
		r.GID, err = image.findGroup(ctx, group)
	}
	return r, err
}

// parseID refuses the highest number, which system calls take to mean "leave it as it is".
func parseID(text string) (id int, ok bool) {
	number, err := strconv.ParseUint(text, 10, 31)
	return int(number), err == nil
}

// imageAccounts are the fields of each line of an image's passwd and group. They are empty if there is no image.
type imageAccounts struct{ users, groups [][]string }

// The fields of those lines.
const (
	nameField    = 0
	idField      = 2
	gidField     = 3
	membersField = 3
	homeField    = 5
)

func readImageAccounts(folder string) imageAccounts {
	read := func(name string, lastField int) (entries [][]string) {
		for line := range strings.Lines(readText(path.Join(folder, name))) {
			fields := strings.Split(strings.TrimSpace(line), ":")
			if len(fields) <= lastField {
				continue
			}
			if _, ok := parseID(fields[idField]); ok {
				entries = append(entries, fields)
			}
		}
		return entries
	}
	return imageAccounts{users: read("passwd", homeField), groups: read("group", membersField)}
}

// findUser takes a name or a number.
func (a imageAccounts) findUser(name string) (r rights, found bool) {
	at := slices.IndexFunc(a.users, func(user []string) bool { return user[nameField] == name || user[idField] == name })
	if at < 0 {
		return r, false
	}
	user := a.users[at]
	r.UID, _ = parseID(user[idField])
	r.GID, found = parseID(user[gidField])
	r.Home = cmp.Or(user[homeField], "/")
	for _, group := range a.groups {
		if slices.Contains(strings.Split(group[membersField], ","), user[nameField]) {
			gid, _ := parseID(group[idField])
			r.Groups = append(r.Groups, gid)
		}
	}
	return r, found
}

// findGroup takes a name or a number, and asks the host about a name that the image does not have.
func (a imageAccounts) findGroup(ctx context.Context, name string) (gid int, err error) {
	if at := slices.IndexFunc(a.groups, func(group []string) bool { return group[nameField] == name }); at >= 0 {
		name = a.groups[at][idField]
	}
	if gid, isNumber := parseID(name); isNumber {
		return gid, nil
	}
	return findGroup(ctx, name)
}

func findGroup(ctx context.Context, name string) (gid int, err error) {
	entry, _ := output(ctx, directoryWait, "getent", "group", name) // it fails for an unknown name
	if fields := strings.Split(string(entry), ":"); len(fields) > idField {
		return strconv.Atoi(fields[idField])
	}
	return 0, fmt.Errorf("there is no group %s; name the package that makes it in requires, or make it as a user", name)
}

// confine adds the files from which the daemon's launcher, checks and hooks learn how it is confined.
func (b *batch) confine(ctx context.Context, in *install) error {
	if in.hasImage() {
		in.imageAccounts = readImageAccounts(b.rootOf(in))
	}
	found, err := b.findRights(ctx, in)
	if err != nil {
		return err
	}
	in.rights = found
	for _, f := range slices.Concat(in.Files, in.OnceFiles) {
		if _, err := b.ownerOf(ctx, in, f.Owner); err != nil {
			return err
		}
	}
	in.Files = append(in.Files, confinementFiles(found, in.Confinement.Sandbox)...)
	return nil
}

func confinementFiles(r rights, sandbox string) []wire.File {
	text, _ := json.Marshal(r) // it has only numbers and names
	return []wire.File{{Path: rightsFile, Content: text, Mode: 0o600}, {Path: sandboxFile, Content: []byte(sandbox), Mode: 0o600}}
}

// ownerOf returns nil for no name.
func (b *batch) ownerOf(ctx context.Context, in *install, name string) (*account, error) {
	if name == "" || !in.hasImage() {
		return b.accounts.findIfNamed(ctx, name)
	}
	found, err := b.imageUser(ctx, in.imageAccounts, name)
	return &account{name: name, uid: found.UID, gid: found.GID}, err
}
