// Package backup writes and reads a cluster's backup file: a tar archive, followed by
// a line with its SHA-256 and with a signature that takes the sealing key.
package backup

import (
	"archive/tar"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/pki"
)

// Format is the newest version of the file that this release reads, and the one it writes.
const Format = 1

const (
	headerName     = "backup.json"
	stateName      = "state.json"
	artifactPrefix = "artifacts/"
	trailerFormat  = "orchd-backup sha256=%64s hmac=%64s\n"
	maxHeader      = 1 << 20
)

var trailerSize = int64(len(fmt.Sprintf(trailerFormat, "", "")))

// ErrDamaged means that a file is not a whole backup.
var ErrDamaged = errors.New("it is damaged, cut short or not a backup")

// Header describes a backup.
type Header struct {
	Format    int          `json:"format"`
	ClusterID string       `json:"cluster_id"`
	Created   time.Time    `json:"created"`
	Server    string       `json:"server"`
	CA        pki.SealedCA `json:"ca"`
	// KeyID is that of the sealing key. The first release did not write it.
	KeyID string `json:"key_id,omitempty"`
	// SSHKey is the public half of the cluster's own. The first release did not write it either.
	SSHKey string `json:"ssh_key,omitempty"`
}

// Artifact is one to be written. It is opened when its turn comes.
type Artifact struct {
	SHA256 string
	Size   int64
	Open   func() (io.ReadCloser, error)
}

func sign(key pki.SealingKey, sum string) string {
	return hex.EncodeToString(key.Derive("backup", sum))
}

// Write streams a backup. One that fails has no last line, so it cannot be taken for whole.
func Write(w io.Writer, key pki.SealingKey, header Header, state []byte, artifacts []Artifact) error {
	header.Format, header.KeyID = Format, key.ID()
	described, err := json.MarshalIndent(header, "", "  ")
	if err != nil {
		return err
	}
	hash := sha256.New()
	archive := tar.NewWriter(io.MultiWriter(w, hash))
	add := func(name string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: header.Created}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	if err := errors.Join(add(headerName, int64(len(described)), bytes.NewReader(described)), add(stateName, int64(len(state)), bytes.NewReader(state))); err != nil {
		return err
	}
	for _, a := range artifacts {
		content, err := a.Open()
		if err == nil {
			err = errors.Join(add(artifactPrefix+a.SHA256, a.Size, content), content.Close())
		}
		if err != nil {
			return fmt.Errorf("artifact %s: %w", a.SHA256, err)
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	_, err = fmt.Fprintf(w, trailerFormat, sum, sign(key, sum))
	return err
}

// File is a backup that matches its checksum.
type File struct {
	Header
	SHA256    string
	signature string
	archive   *tar.Reader
}

// Open reads the whole file to check it, which takes no key.
func Open(file io.ReaderAt, size int64) (*File, error) {
	var f File
	size -= trailerSize
	if size < 0 {
		return nil, ErrDamaged
	}
	trailer, err := io.ReadAll(io.NewSectionReader(file, size, trailerSize))
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Sscanf(string(trailer), trailerFormat, &f.SHA256, &f.signature); err != nil || fmt.Sprintf(trailerFormat, f.SHA256, f.signature) != string(trailer) {
		return nil, ErrDamaged
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return nil, err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.SHA256 {
		return nil, fmt.Errorf("%w: it does not match its checksum", ErrDamaged)
	}
	f.archive = tar.NewReader(io.NewSectionReader(file, 0, size))
	err = f.next(headerName)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(f.archive, maxHeader)).Decode(&f.Header)
	}
	switch {
	case f.Format > Format:
		return nil, fmt.Errorf("it has format %d and this release reads up to %d; use a newer orchd", f.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return &f, nil
}

func (f *File) next(name string) error {
	member, err := f.archive.Next()
	if err == nil && member.Name != name {
		err = fmt.Errorf("%s is missing", name)
	}
	return err
}

// State returns the encoded state, if the backup was written by a holder of the key. It has to come before Artifacts.
func (f *File) State(key pki.SealingKey) ([]byte, error) {
	if _, err := f.CA.Open(key); err != nil {
		return nil, fmt.Errorf("%w; it needs the sealing.key of cluster %s %s, and this one has ID %s\n  the ID is how the output of sha256sum sealing.key begins",
			pki.ErrWrongKey, f.ClusterID, f.describeKey(), key.ID())
	}
	if !hmac.Equal([]byte(f.signature), []byte(sign(key, f.SHA256))) {
		return nil, fmt.Errorf("%w: it has been changed since it was written", ErrDamaged)
	}
	if err := f.next(stateName); err != nil {
		return nil, err
	}
	return io.ReadAll(f.archive)
}

func (f *File) describeKey() string {
	if f.KeyID == "" {
		return "from before any rotation"
	}
	return fmt.Sprintf("that was in use on %s, with ID %s", f.Created.Format(time.DateOnly), f.KeyID)
}

// Artifacts passes each to put.
func (f *File) Artifacts(put func(hash string, content io.Reader) error) error {
	for {
		member, err := f.archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = put(strings.TrimPrefix(member.Name, artifactPrefix), f.archive)
		}
		if err != nil {
			return err
		}
	}
}
