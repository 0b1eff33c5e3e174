package ceph

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/spec"
)

// DiskFilter selects disks, as cephadm's data_devices does.
type DiskFilter struct {
	Paths      []DiskPath `json:"paths,omitempty"`
	All        bool       `json:"all,omitempty"`
	Model      string     `json:"model,omitempty"`
	Vendor     string     `json:"vendor,omitempty"`
	Size       string     `json:"size,omitempty"`
	Rotational *bool      `json:"rotational,omitempty"`
	// Limit is the most disks that it takes on a host, those that it has included.
	Limit int `json:"limit,omitempty"`
}

// DiskPath names one disk, which may have a device class of its own.
type DiskPath struct {
	Path  string `json:"path"`
	Class string `json:"crush_device_class,omitempty"`
}

// IsZero reports whether it selects nothing.
func (f DiskFilter) IsZero() bool {
	return len(f.Paths) == 0 && !f.All && !f.describes() && f.Limit == 0
}

func (f DiskFilter) describes() bool {
	return f.Model != "" || f.Vendor != "" || f.Size != "" || f.Rotational != nil
}

func (f DiskFilter) validate() error {
	switch {
	case len(f.Paths) > 0 && (f.All || f.describes()):
		return errors.New("paths excludes all, model, vendor, size and rotational")
	case f.All && f.describes():
		return errors.New("all excludes model, vendor, size and rotational")
	case len(f.Paths) == 0 && !f.All && !f.describes():
		return errors.New("it selects no disk; give paths, all: true, model, vendor, size or rotational")
	}
	return nil
}

func isNamed(d spec.Disk, name string) bool {
	return name == d.Path || slices.Contains(d.Aliases, name)
}

// pathOf returns the entry that names the disk.
func (f DiskFilter) pathOf(d spec.Disk) (DiskPath, bool) {
	if i := slices.IndexFunc(f.Paths, func(p DiskPath) bool { return isNamed(d, p.Path) }); i >= 0 {
		return f.Paths[i], true
	}
	return DiskPath{}, false
}

// matches takes the drive group's filter_logic.
func (f DiskFilter) matches(d spec.Disk, logic string) bool {
	if _, named := f.pathOf(d); named || f.All {
		return true
	}
	var tests []bool
	if f.Model != "" {
		tests = append(tests, strings.Contains(d.Model, f.Model))
	}
	if f.Vendor != "" {
		tests = append(tests, strings.Contains(d.Vendor, f.Vendor))
	}
	if f.Size != "" {
		sizes, _ := parseSizeRange(f.Size) // a stored one parses
		tests = append(tests, sizes.has(d.Size))
	}
	if f.Rotational != nil {
		tests = append(tests, *f.Rotational == d.Rotational)
	}
	return slices.Contains(tests, true) && (logic == logicOr || !slices.Contains(tests, false))
}

// sizeRange has both of its ends, as cephadm counts: see cephadmSize.
type sizeRange struct{ low, high float64 }

const sizeUnits = "KMGTP"

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([MGT])B?$`)

// parseSizeRange reads SIZE, LOW:HIGH, :HIGH or LOW:.
func parseSizeRange(text string) (sizeRange, error) {
	low, high, isRange := strings.Cut(text, ":")
	if !isRange {
		high = low
	}
	sizes := sizeRange{low: parseSize(low, 0), high: parseSize(high, math.Inf(1))}
	if !(sizes.low <= sizes.high) || strings.Trim(text, ": ") == "" {
		return sizes, fmt.Errorf("%q is not a size or a range of sizes, such as 10G, 2T:, :500G or 1T:4T", text)
	}
	return sizes, nil
}

// parseSize returns NaN for what is malformed, which so fails every comparison.
func parseSize(text string, ifEmpty float64) float64 {
	if text = strings.TrimSpace(text); text == "" {
		return ifEmpty
	}
	match := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return math.NaN()
	}
	number, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
	return math.Round(number * math.Pow(1000, float64(1+strings.Index(sizeUnits, match[2]))))
}

func (r sizeRange) has(bytes int64) bool {
	size := cephadmSize(bytes)
	return r.low <= size && size <= r.high
}

// cephadmSize is what cephadm compares with a filter. It takes a disk's size as lsblk would show it, in binary units and to
// two places, and reads that unit as a decimal one. So 931.51G selects the same disks in both, and 1T: not a disk sold as 1 TB.
func cephadmSize(bytes int64) float64 {
	shown, unit := float64(bytes), 1.0
	for ; shown >= 1024; shown /= 1024 {
		unit *= 1000
	}
	return math.Round(math.Round(shown*100) / 100 * unit)
}
