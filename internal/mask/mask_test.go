package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFormOfASecretIsMasked(t *testing.T) {
	m := New([]string{`a"&b c/d`, `a"&b c/de`, "first line\n}\nsecond line\n"})
	for _, form := range []string{
		`a"&b c/d`, `a"&b c/de`, `a\"&b c/d`, `a\"\u0026b c/d`, "a%22%26b+c%2Fd", "a%22%26b%20c%2Fd", "a%22%26b%20c/d", "a%22&b%20c%2Fd",
		"YSImYiBjL2Q=", "6122266220632f64", `first line\n}\nsecond line\n`, "second line",
	} {
		assert.Equal(t, "<***>", m.Apply("<"+form+">"), form)
	}
	assert.Equal(t, "*** *** ***", New([]string{"p@ss wé"}).Apply(`704073732077C3A9 p%40ss%20w%c3%a9 p@ss w\u00e9`))
	assert.Equal(t, "} a b", m.Apply("} a b"))
}

func TestBase64IsMaskedAtEveryAlignment(t *testing.T) {
	const password = "correct?horse>battery"
	m := New([]string{password})
	for _, before := range []string{"", "a", "a:", "root:", "admin:"} {
		for _, after := range []string{"", "\n", "@db"} {
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
				left := strings.Replace(m.Apply(encoding.EncodeToString([]byte(before+password+after))), masked, "", 1)
				// The characters at the two ends each have at most four bits of it.
				assert.LessOrEqual(t, len(strings.TrimRight(left, "=")), encoding.EncodedLen(len(before+after))+2, "%q %q", before, after)
			}
		}
	}
}

func TestAnyLongPieceOfASecretIsMasked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var varied strings.Builder
	for varied.Len() < 9000 {
		fmt.Fprintf(&varied, "%x", random.Uint64())
	}
	for _, secret := range []string{varied.String(), strings.Repeat("x", 9000), strings.Repeat("abcde", 1800)} {
		m := New([]string{secret})
		assert.Equal(t, "got ***", m.Apply("got "+secret[:7996]), "a line that was cut")
		assert.Equal(t, "*** is it", m.Apply(secret[len(secret)-3000:]+" is it"), "the end of a line")
	}
	m := New([]string{varied.String()})
	for range 1000 {
		start := random.IntN(8000)
		require.Equal(t, "<***>", m.Apply("<"+varied.String()[start:start+minPiece+random.IntN(900)]+">"))
	}
}

func TestPrivateOutputIsWithheldToTheEndOfItsString(t *testing.T) {
	encoded, err := json.Marshal([]string{"it exited: " + Private(`a "b" \`), "next", "silent" + Private("")})
	require.NoError(t, err)
	assert.JSONEq(t, `["it exited: [output withheld from viewers]", "next", "silent"]`, string(Withhold(encoded)))
}
