// Package quantity has amounts of CPU and memory, as specs write them.
package quantity

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Bytes is written as 512M or 2G, in powers of 1024.
type Bytes int64

const byteUnits = "KMGT"

var bytesPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?$`)

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) {
	unit := ""
	for i := 0; i < len(byteUnits) && b != 0 && b%1024 == 0; i++ {
		b /= 1024
		unit = byteUnits[i : i+1]
	}
	return fmt.Appendf(nil, "%d%s", b, unit), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	var size float64
	if match := bytesPattern.FindStringSubmatch(strings.ToUpper(string(text))); match != nil {
		size, _ = strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
		if match[2] != "" {
			size = math.Ldexp(size, 10*(1+strings.Index(byteUnits, match[2])))
		}
	}
	if size < 1<<20 || size > 1<<60 {
		return fmt.Errorf("%q is not a size such as 512M or 2G, of at least 1M", text)
	}
	*b = Bytes(size)
	return nil
}

// Rounded is for people: 1.5G, 300M.
func (b Bytes) Rounded() string {
	size, unit := float64(b), ""
	for i := 0; i < len(byteUnits) && math.Abs(size) >= 1024; i++ {
		size /= 1024
		unit = byteUnits[i : i+1]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + unit
}

// CPU is in thousandths of a CPU. It is written as 2, 0.5 or 500m.
type CPU int64

// OneCPU is a whole one.
const OneCPU CPU = 1000

const maxCPU = 100_000 * OneCPU

var cpuPattern = regexp.MustCompile(`^(?:(\d{1,9})m|(\d{1,6}(?:\.\d{1,3})?|\.\d{1,3}))$`)

func (c CPU) String() string {
	if c > -OneCPU && c < OneCPU && c != 0 {
		return fmt.Sprintf("%dm", int64(c))
	}
	return strconv.FormatFloat(c.Whole(), 'f', -1, 64)
}

// Whole is the amount in CPUs.
func (c CPU) Whole() float64 { return float64(c) / float64(OneCPU) }

// MarshalText implements encoding.TextMarshaler.
func (c CPU) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *CPU) UnmarshalText(text []byte) error {
	match := cpuPattern.FindStringSubmatch(string(text))
	if match == nil {
		return fmt.Errorf("%q is not a number of CPUs such as 2, 0.5 or 500m", text)
	}
	// The pattern admits only numbers, and one of the two is empty.
	thousandths, _ := strconv.ParseInt(match[1], 10, 64)
	whole, _ := strconv.ParseFloat(match[2], 64)
	parsed := CPU(thousandths) + CPU(math.Round(whole*float64(OneCPU)))
	if parsed > maxCPU {
		return fmt.Errorf("%s is over the limit of %v CPUs", text, maxCPU)
	}
	*c = parsed
	return nil
}

// Resources are what a host has, or what a daemon takes of it.
type Resources struct {
	CPU    CPU   `json:"cpu,omitempty"`
	Memory Bytes `json:"memory,omitempty"`
}

// IsZero reports whether there is none of either.
func (r Resources) IsZero() bool { return r == Resources{} }

// Plus returns the sum with so many times the other. A negative number subtracts.
func (r Resources) Plus(times int, other Resources) Resources {
	return Resources{CPU: r.CPU + CPU(times)*other.CPU, Memory: r.Memory + Bytes(times)*other.Memory}
}

// Or takes from the other whatever is zero.
func (r Resources) Or(other Resources) Resources {
	return Resources{CPU: cmp.Or(r.CPU, other.CPU), Memory: cmp.Or(r.Memory, other.Memory)}
}

// String leaves out what is zero: "500m CPU and 1.5G of memory".
func (r Resources) String() string {
	var parts []string
	if r.CPU != 0 {
		parts = append(parts, r.CPU.String()+" CPU")
	}
	if r.Memory != 0 {
		parts = append(parts, r.Memory.Rounded()+" of memory")
	}
	return strings.Join(parts, " and ")
}
