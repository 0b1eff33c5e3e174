// Package words puts the parts of messages together.
package words

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns " (did you mean X?)" for the first known word that is
// nearest to a mistyped one, or "" if none is near.
func DidYouMean(typed string, known []string) string {
	best, bestDistance := "", min(3, len(typed)/2+1)
	for _, word := range known {
		if gap := len(typed) - len(word); max(gap, -gap) > utf8.UTFMax*bestDistance {
			continue // too far apart to be worth the work
		}
		if d := distance(typed, word); d < bestDistance {
			best, bestDistance = word, d
		}
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + best + "?)"
}

// distance counts a letter that is out of its place as one slip, or "wbe" would be too far from "web".
func distance(typed, word string) int {
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	edits := levenshtein.ComputeDistance(typed, word)
	if edits == 2 && slices.Equal(letters(typed), letters(word)) {
		return 1
	}
	return edits
}

// Count is "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Abridge lists the first few names, and says how many more there are.
func Abridge(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
