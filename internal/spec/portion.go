package spec

import (
	"fmt"
	"strconv"
	"strings"
)

// Portion is some of a service's daemons: a count, or a percentage. Its JSON is a number such as 2, or text such as "25%".
type Portion struct {
	// The tags are for the store, which refuses a percentage in format 1.
	Count   int `json:"-"`
	Percent int `json:"percent" since:"2"`
}

// Of returns how many of so many daemons that is. A percentage is rounded down, but not to none.
func (p Portion) Of(daemons int) int {
	if p.Percent == 0 {
		return p.Count
	}
	return max(daemons*p.Percent/100, 1)
}

// MarshalJSON implements json.Marshaler.
func (p Portion) MarshalJSON() ([]byte, error) {
	if p.Percent == 0 {
		return fmt.Append(nil, p.Count), nil
	}
	return fmt.Appendf(nil, `"%d%%"`, p.Percent), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Portion) UnmarshalJSON(data []byte) error {
	return p.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Portion) UnmarshalText(text []byte) error {
	digits, isPercent := strings.CutSuffix(string(text), "%")
	number, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case err != nil || number < 1 || number > MaxCount || isPercent && number > 100:
		return fmt.Errorf("%q is not a whole number from 1 to %d, or a percentage from 1%% to 100%%", text, MaxCount)
	case isPercent:
		*p = Portion{Percent: number}
	default:
		*p = Portion{Count: number}
	}
	return nil
}
