package yamlfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// entries reads each document as a map of scalars.
func entries(text string) (all []string, err error) {
	file, documents := Parse("f", []byte(text))
	for _, document := range documents {
		document.Each(func(key, value Node) { all = append(all, key.String()+"="+value.String()) })
	}
	return all, file.Err()
}

func TestHowAFileWasSavedDoesNotMatter(t *testing.T) {
	const plain = "a: é😀/\nb: |\n  x\n  y\n"
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain": plain, "BOM": "\ufeff" + plain, "CRLF": crlf,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"empty documents":                 "---\n---\n# nothing\n---\n" + plain + "...\n---\n",
		"joined BOMs":                     "\ufeffa: é😀/\n---\n\ufeffb: \"x\\ny\\n\"\n",
		"indented JSON after empty lines": " \r\n\n  {\"a\": \"\\u00e9\\ud83d\\ude00\\/\", \"b\": \"x\\ny\\n\"}",
		"JSON":                            "\t{\n\t\"a\":\t\"\\u00e9\\ud83d\\ude00\\/\",\n\t\"b\": \"x\\ny\\n\"\n}",
	} {
		got, err := entries(text)
		assert.NoError(t, err, name)
		assert.Equal(t, []string{"a=é😀/", "b=x\ny\n"}, got, name)
	}
}

func TestScalarsStayAsTyped(t *testing.T) {
	got, err := entries("{a: 1.10, b: 007, c: no, d: 1e3, e: 2024-01-02, f: ~, g: 'null', 0x10: 1:30}")
	require.NoError(t, err)
	assert.Equal(t, []string{"a=1.10", "b=007", "c=no", "d=1e3", "e=2024-01-02", "f=", "g=null", "0x10=1:30"}, got)
}

func TestAKeyBeatsAMergeAndAnEarlierMergeBeatsALater(t *testing.T) {
	got, err := entries("<<: [{a: first, b: first}, {b: second, c: &v second}]\na: own\nd: *v\n")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"a=own", "b=first", "c=second", "d=second"}, got)
}

func TestMistakesHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\nb: c: d\n":           "f:3: not valid YAML",
		"a:\n\tb: 1\n":                   "f:2: not valid YAML",
		"a: 1\nb:\n\tc: 1\n":             "line 3 is indented with a tab",
		"a:\u00a01\nb: 2\n":              "line 1 has a no-break space",
		"```yaml\na: 1\n```\n":           "line 1 is a Markdown fence",
		"a: 1\nb: *nowhere\n":            "f:2: not valid YAML",
		"a: 1\nb: caf\xe9\n":             "f:2: it is not UTF-8",
		"\ufeffa: 1\nb: caf\xe9":         "f:2: it is not UTF-8",
		"a: 1\nb: 2\na: 3\n":             `f:3: key "a" is given twice, first on line 1`,
		"a: !legacy\n":                   "f:1: a: the tag !legacy is not supported",
		"a: 1\nb: [x]\n":                 "f:2: b: expected a single value",
		"&self {<<: *self}":              "f:1: an alias contains itself",
		"{\n\"a\": \"\\n\",\n\"b\": []}": "f:3: b: expected a single value",
	} {
		_, err := entries(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAMistakeThatIsReadTwiceIsReportedOnce(t *testing.T) {
	file, documents := Parse("f", []byte("{a: 1, a: 2, b: 1, b: 2}"))
	documents[0].Get("a")
	documents[0].Get("b")
	assert.Equal(t, 2, strings.Count(file.Err().Error(), "given twice"))
}

func TestSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	read := func(text string) (port int, err error) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		err = ReadSettings(path, Fields{"port": func(n Node) { port = n.Int(1, 99) }})
		return port, err
	}
	for text, want := range map[string]int{"": 0, "port:\n": 0, "---\nport: '22'\n---\n": 22} {
		port, err := read(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, port, text)
	}
	_, err := read("prot: 1\nport: 100\n---\nport: 2\n")
	assert.EqualError(t, err, path+":1: unknown key \"prot\" (did you mean port?)\n"+
		path+":2: port: \"100\" is not a whole number from 1 to 99\n"+path+":4: only one document is expected")
}
