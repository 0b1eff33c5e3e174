package spec

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is written as 90s or 1h30m. A bare number is seconds.
type Duration time.Duration

const maxDuration = 365 * 24 * time.Hour

func (d Duration) String() string {
	text := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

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
