// Package hostrange reads Ansible's host patterns, such as node[01:20]:2222.
package hostrange

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MaxNames is the most that one pattern may give.
const MaxNames = 100_000

const (
	maxPattern = 300
	letters    = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var errForm = errors.New("write a range as [FIRST:LAST] or [FIRST:LAST:STEP], with numbers or single letters")

// span is one range, and the text before it.
type span struct {
	prefix             string
	first, step, count int
	width              int
	alphabetic         bool
}

// Expand returns the names that a pattern stands for. Its errors do not quote the pattern.
func Expand(pattern string) ([]string, error) {
	if !strings.Contains(pattern, "[") {
		return []string{pattern}, nil
	}
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a name with a range has at most %d characters", maxPattern)
	}
	spans, suffix, err := parse(pattern)
	if err != nil {
		return nil, err
	}
	names := []string{""}
	for _, s := range spans {
		longer := make([]string, 0, len(names)*s.count)
		for _, name := range names {
			for i := range s.count {
				longer = append(longer, name+s.prefix+s.item(i))
			}
		}
		names = longer
	}
	for i := range names {
		names[i] += suffix
	}
	return names, nil
}

func parse(pattern string) (spans []span, suffix string, err error) {
	total := 1
	for {
		prefix, rest, found := strings.Cut(pattern, "[")
		if !found {
			return spans, pattern, nil
		}
		bounds, rest, closed := strings.Cut(rest, "]")
		if !closed {
			return nil, "", errors.New("a range lacks its ']'")
		}
		s, err := parseSpan(bounds)
		if err != nil {
			return nil, "", err
		}
		if s.count > MaxNames/total {
			return nil, "", fmt.Errorf("the ranges give more than %d names", MaxNames)
		}
		s.prefix = prefix
		total *= s.count
		pattern = rest
		spans = append(spans, s)
	}
}

func parseSpan(text string) (s span, err error) {
	bounds := strings.Split(text, ":")
	if len(bounds) == 2 {
		bounds = append(bounds, "1")
	}
	if len(bounds) != 3 {
		return s, errForm
	}
	from, to := bounds[0], bounds[1]
	if from == "" {
		from = "0"
	}
	first := number(from)
	last := number(to)
	s.alphabetic = first < 0 && len(from) == 1 && len(to) == 1
	if s.alphabetic {
		first = strings.Index(letters, from)
		last = strings.Index(letters, to)
	}
	if len(from) > 1 && from[0] == '0' {
		s.width = len(from)
	}
	s.first = first
	s.step = number(bounds[2])
	switch {
	case first < 0 || last < 0 || s.step < 0:
		return s, errForm
	case s.step == 0:
		return s, errors.New("a range's step is 0")
	case first > last:
		return s, errors.New("a range ends before it starts")
	case s.width > 0 && len(to) != s.width:
		return s, errors.New("both ends of a padded range need the same number of digits, as in [001:100]")
	}
	s.count = min((last-first)/s.step, MaxNames) + 1
	return s, nil
}

// number parses digits, and returns -1 for anything else.
func number(text string) int {
	n, err := strconv.ParseUint(text, 10, strconv.IntSize-1)
	if err != nil {
		return -1
	}
	return int(n)
}

func (s span) item(i int) string {
	n := s.first + i*s.step
	if s.alphabetic {
		return letters[n : n+1]
	}
	return fmt.Sprintf("%0*d", s.width, n)
}

// SplitPort takes ":PORT" off a pattern, and the brackets off an address. An IPv6 address has a port only in brackets.
func SplitPort(pattern string) (host, port string) {
	host = pattern
	if colons := outerColons(pattern); len(colons) == 1 && number(pattern[colons[0]+1:]) >= 0 {
		host, port = pattern[:colons[0]], pattern[colons[0]+1:]
	}
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		inner := host[1 : len(host)-1]
		colons := len(outerColons(inner))
		isIPv6 := colons > 2 || colons == 2 && strings.Contains(inner, "::")
		if isIPv6 || port != "" && !strings.ContainsAny(inner, ":[]") {
			host = inner
		}
	}
	return host, port
}

// outerColons finds the colons that are not in brackets.
func outerColons(text string) (at []int) {
	depth := 0
	for i, c := range text {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == ':' && depth == 0:
			at = append(at, i)
		}
	}
	return at
}
