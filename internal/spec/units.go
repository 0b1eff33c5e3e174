package spec

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is written as 90s or 1h30m. A bare number is seconds.
type Duration time.Duration

const maxDuration = 365 * 24 * time.Hour

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	text := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	return []byte(strings.Replace(text, "h0m", "h", 1)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil && strings.Trim(string(text), "0123456789.") == "" {
		parsed, err = time.ParseDuration(string(text) + "s")
	}
	if err != nil || parsed < 0 || parsed > maxDuration {
		return fmt.Errorf("%q is not a duration such as 30s, 2m or 1h, of at most a year", text)
	}
	*d = Duration(parsed)
	return nil
}

// Mode is a file's permissions, always in octal.
type Mode uint32

// MarshalText implements encoding.TextMarshaler.
func (m Mode) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%04o", uint32(m)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mode) UnmarshalText(text []byte) error {
	parsed, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0o"), 8, 9)
	if err != nil || parsed&0o400 == 0 {
		return fmt.Errorf("%q is not an octal mode from 0400 to 0777", text)
	}
	*m = Mode(parsed)
	return nil
}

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

// Percent is of one CPU, and is written as 200%.
type Percent int

// MarshalText implements encoding.TextMarshaler.
func (p Percent) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d%%", p), nil }

// UnmarshalText implements encoding.TextUnmarshaler. A bare number could mean CPUs or percent, so it is refused.
func (p *Percent) UnmarshalText(text []byte) error {
	number, hasSign := strings.CutSuffix(string(text), "%")
	parsed, err := strconv.ParseUint(strings.TrimSpace(number), 10, 20)
	if err != nil || !hasSign || parsed == 0 {
		return fmt.Errorf("%q is not a share of CPU such as 50%% or 200%%", text)
	}
	*p = Percent(parsed)
	return nil
}
