package helper

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// directoryWait allows for a directory service that is slow.
	directoryWait = 10 * time.Second
	// loginsKept spares a health command the look-up of its groups each time.
	loginsKept = time.Minute
)

// account is a user of the host.
type account struct {
	name, home string
	uid, gid   int
}

// login is what a process needs to run as a user.
type login struct {
	account
	// credential is nil for the helper's own user.
	credential *syscall.Credential
	foundAt    time.Time
}

// environment has nothing of the SSH session's but its PATH.
func (l login) environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.home, "USER=" + l.name, "LOGNAME=" + l.name, "LANG=C.UTF-8"}
}

// accounts finds users. A static program cannot load the C library's modules, so for those of a directory it asks the host's own tools.
type accounts struct {
	mu     sync.Mutex
	logins map[string]login
}

func (*accounts) find(ctx context.Context, name string) (account, error) {
	found, err := user.Lookup(name)
	if err != nil {
		const uid, gid, home = 2, 3, 5
		entry, _ := output(ctx, directoryWait, "getent", "passwd", name) // it fails for an unknown name
		fields := strings.Split(string(entry), ":")
		if len(fields) <= home {
			return account{}, fmt.Errorf("there is no user %s", name)
		}
		found = &user.User{Uid: fields[uid], Gid: fields[gid], HomeDir: fields[home]}
	}
	uid, uidErr := strconv.Atoi(found.Uid)
	gid, gidErr := strconv.Atoi(found.Gid)
	return account{name: name, home: found.HomeDir, uid: uid, gid: gid}, cmp.Or(uidErr, gidErr)
}

// findIfNamed returns nil for no name.
func (a *accounts) findIfNamed(ctx context.Context, name string) (*account, error) {
	if name == "" {
		return nil, nil
	}
	found, err := a.find(ctx, name)
	return &found, err
}

// login takes no name for the helper's own user.
func (a *accounts) login(ctx context.Context, name string) (login, error) {
	if name == "" {
		return login{account: account{name: os.Getenv("USER"), home: cmp.Or(os.Getenv("HOME"), "/")}}, nil
	}
	a.mu.Lock()
	kept := a.logins[name]
	a.mu.Unlock()
	found, err := a.find(ctx, name)
	if err != nil || found.uid == os.Getuid() {
		return login{account: found}, err
	}
	if kept.account == found && time.Since(kept.foundAt) < loginsKept {
		return kept, nil
	}
	credential, err := credentialOf(ctx, found)
	if err != nil {
		return login{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.logins == nil {
		a.logins = map[string]login{}
	}
	a.logins[name] = login{account: found, credential: credential, foundAt: time.Now()}
	return a.logins[name], nil
}

// forget has the next login look its groups up anew.
func (a *accounts) forget(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.logins, name)
}

func credentialOf(ctx context.Context, a account) (*syscall.Credential, error) {
	listed, err := output(ctx, directoryWait, "id", "-G", a.name)
	if err != nil {
		return nil, err
	}
	credential := &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)} //nolint:gosec // ids have 32 bits
	for word := range strings.FieldsSeq(string(listed)) {
		group, err := strconv.ParseUint(word, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("id -G %s printed %q", a.name, word)
		}
		credential.Groups = append(credential.Groups, uint32(group))
	}
	return credential, nil
}
