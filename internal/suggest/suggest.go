// Package suggest finds the word that was meant.
package suggest

import (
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
		if d := levenshtein.ComputeDistance(typed, word); d < bestDistance {
			best, bestDistance = word, d
		}
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + best + "?)"
}
