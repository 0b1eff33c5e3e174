package helper

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// The leader stores IDs, so a change to how they are made would make every disk look new.

const shortHashLength = 8

var (
	outsideIDAlphabet = regexp.MustCompile(`[^A-Za-z0-9_.:+-]+`)
	// placeholderID matches what firmware gives when it has no number.
	placeholderID = regexp.MustCompile(`^((naa|eui|uuid)\.)?[0-]*$`)
)

// idSource is a file below a disk's folder in sysfs, and how to read a name from it.
type idSource struct {
	file  string
	parse func(content string) string
}

var (
	wwnSources    = []idSource{{"wwid", trimPadding}, {"device/wwid", trimPadding}}
	serialSources = []idSource{{"serial", trimPadding}, {"device/serial", trimPadding}, {"device/vpd_pg80", parseSerialPage}}
)

// identify sets the ID and its file, if the disk has a lasting name.
func (d sysfsDisk) identify(found *wire.ProbedDisk) error {
	for _, source := range d.idSources() {
		file := path.Join(d.folder, source.file)
		content, err := os.ReadFile(file)
		// After any other error, the next source would give the disk an ID that it does not usually have.
		if err != nil && !isNotOffered(err) {
			return err
		}
		id := asDiskID(source.parse(string(content)))
		if !placeholderID.MatchString(id) {
			found.ID, found.IDFile, found.IDSum = id, file, hexSum(string(content))
			return nil
		}
	}
	return nil
}

// idSources are in order of preference.
func (d sysfsDisk) idSources() []idSource {
	switch d.kind {
	case wire.DiskLoop:
		return []idSource{{"loop/backing_file", parseBackingFile}}
	case wire.DiskMultipath:
		return []idSource{{"dm/uuid", trimPadding}}
	}
	sources := append([]idSource{}, wwnSources...)
	// The namespaces of an NVMe controller share its serial.
	namespace := d.read("nsid")
	for _, source := range serialSources {
		sources = append(sources, idSource{source.file, func(content string) string {
			serial := source.parse(content)
			if serial == "" || namespace == "" {
				return serial
			}
			return serial + "-n" + namespace
		}})
	}
	return sources
}

// isNotOffered reports whether the error is one of the kernel's ways to say that a disk has no such attribute.
func isNotOffered(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EINVAL)
}

func (d sysfsDisk) readSerial() string {
	for _, source := range serialSources {
		content, _ := os.ReadFile(path.Join(d.folder, source.file)) // a disk has one of them at most
		if serial := source.parse(string(content)); serial != "" {
			return serial
		}
	}
	return ""
}

func trimPadding(content string) string { return strings.Trim(content, " \t\n\x00") }

// parseSerialPage reads SCSI's Unit Serial Number page, whose header ends with the serial's length.
func parseSerialPage(page string) string {
	const header = 4
	if len(page) < header {
		return ""
	}
	length := int(binary.BigEndian.Uint16([]byte(page[2:header])))
	return trimPadding(page[header:min(len(page), header+length)])
}

// parseBackingFile tells apart files of one name in different folders.
func parseBackingFile(content string) string {
	file := strings.TrimSuffix(strings.TrimSuffix(content, "\n"), " (deleted)")
	if file == "" {
		return ""
	}
	return "loop-" + path.Base(file) + "-" + hexSum(file)[:shortHashLength]
}

// asDiskID ends a name that is too long with a hash, since what tells two disks apart may come last.
func asDiskID(name string) string {
	id := strings.Trim(outsideIDAlphabet.ReplaceAllString(name, "_"), "_")
	if len(id) <= wire.MaxDiskID {
		return id
	}
	ending := "-" + hexSum(name)[:2*shortHashLength]
	return id[:wire.MaxDiskID-len(ending)] + ending
}

func hexSum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
