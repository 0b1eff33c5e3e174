package sshconfig

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // the format of known_hosts prescribes it
	"encoding/base64"
	"fmt"
	"hash"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	markAuthority = "@cert-authority"
	markRevoked   = "@revoked"
)

// Known is what known_hosts says about a host. Each key is "TYPE BASE64". A revoked one is in neither other list.
type Known struct{ Keys, Authorities, Revoked []string }

// KnownKeys looks up host:port. alias is the name that was resolved, for HostKeyAlias and UserKnownHostsFile; it may be "".
//
// For a port other than 22, ssh also tries the entries that have no port. They may be another sshd's, so here they
// count only if they revoke a key.
func (f *Files) KnownKeys(alias, host string, port int) (Known, error) {
	port = cmp.Or(port, defaultPort)
	l := f.lookUp(cmp.Or(alias, host), "", strconv.Itoa(port))
	bare := strings.ToLower(cmp.Or(l.value(keyHostKeyAlias), host))
	name := bare
	if port != defaultPort && l.value(keyHostKeyAlias) == "" {
		name = fmt.Sprintf("[%s]:%d", bare, port)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	byMark := map[string][]string{}
	for _, path := range f.knownPaths(l, host) {
		file, err := f.knownFile(path, false)
		if err != nil {
			return Known{}, err
		}
		for _, e := range file.find(name, bare) {
			if !slices.Contains(byMark[e.mark], e.key) {
				byMark[e.mark] = append(byMark[e.mark], e.key)
			}
		}
	}
	valid := func(keys []string) (kept []string) {
		for _, key := range keys {
			if !slices.Contains(byMark[markRevoked], key) {
				kept = append(kept, key)
			}
		}
		return kept
	}
	return Known{Keys: valid(byMark[""]), Authorities: valid(byMark[markAuthority]), Revoked: byMark[markRevoked]}, nil
}

func (f *Files) knownPaths(l *lookup, host string) (paths []string) {
	if f.options.KnownHosts != nil {
		return f.options.KnownHosts
	}
	users, global := l.values[keyUserKnown].args, l.values[keyGlobalKnown].args
	if users == nil {
		users = []string{"~/.ssh/known_hosts", "~/.ssh/known_hosts2"}
	}
	if global == nil && f.options.Home != "" {
		global = []string{filepath.Join(f.systemDir, "ssh_known_hosts"), filepath.Join(f.systemDir, "ssh_known_hosts2")}
	}
	ofHost := l.tokens()
	ofHost['h'] = host
	for _, path := range slices.Concat(users, global) {
		path = f.expandPath(path, ofHost)
		if path != "" && !strings.EqualFold(path, none) {
			paths = append(paths, path)
		}
	}
	return paths
}

type knownFile struct {
	entries []knownEntry
	// found has earlier answers, since a jump host is asked for with every host behind it.
	found map[string][]*knownEntry
}

type knownEntry struct {
	mark, key string
	patterns  []string
	// mac is keyed with a hashed entry's salt. Keeping it halves the cost of each comparison.
	mac hash.Hash
	sum []byte
}

func (f *Files) knownFile(path string, required bool) (*knownFile, error) {
	if file, ok := f.knownHosts[path]; ok {
		return file, nil
	}
	data, err := readFile(path, required)
	if err != nil {
		return nil, err
	}
	file := &knownFile{found: map[string][]*knownEntry{}}
	for line := range strings.Lines(yamlfile.ToUnixText(data)) {
		if e, ok := parseKnown(line); ok {
			file.entries = append(file.entries, e)
		}
	}
	f.knownHosts[path] = file
	return file, nil
}

// parseKnown skips a line that is malformed, as ssh does.
func parseKnown(line string) (e knownEntry, ok bool) {
	words := strings.Fields(line)
	if len(words) > 0 && (words[0] == markAuthority || words[0] == markRevoked) {
		e.mark, words = words[0], words[1:]
	}
	if len(words) < 3 || words[0][0] == '#' || words[0][0] == '@' {
		return e, false
	}
	blob, err := base64.StdEncoding.DecodeString(words[2])
	if err != nil {
		return e, false
	}
	key, err := ssh.ParsePublicKey(blob)
	if err != nil || key.Type() != words[1] {
		return e, false
	}
	e.key = key.Type() + " " + base64.StdEncoding.EncodeToString(key.Marshal())
	hashed, isHashed := strings.CutPrefix(words[0], "|1|")
	if !isHashed {
		e.patterns = strings.Split(strings.ToLower(words[0]), ",")
		return e, true
	}
	saltText, sumText, _ := strings.Cut(hashed, "|")
	salt, badSalt := base64.StdEncoding.DecodeString(saltText)
	e.sum, err = base64.StdEncoding.DecodeString(sumText)
	e.mac = hmac.New(sha1.New, salt)
	return e, badSalt == nil && err == nil
}

// find returns the entries for a name, and those that revoke a key for the name without its port.
func (k *knownFile) find(name, bare string) (entries []*knownEntry) {
	if entries, ok := k.found[name]; ok {
		return entries
	}
	withPort := newMatcher(name)
	without := newMatcher(bare)
	for i := range k.entries {
		if e := &k.entries[i]; withPort(e) || e.mark == markRevoked && without(e) {
			entries = append(entries, e)
		}
	}
	k.found[name] = entries
	return entries
}

// newMatcher allocates once what every comparison with a name needs.
func newMatcher(name string) func(*knownEntry) bool {
	text := []byte(name)
	sum := make([]byte, 0, sha1.Size)
	return func(e *knownEntry) bool {
		if e.mac == nil {
			return matchList(e.patterns, name)
		}
		e.mac.Reset()
		e.mac.Write(text)
		return slices.Equal(e.mac.Sum(sum), e.sum)
	}
}
