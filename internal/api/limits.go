package api

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	// maxJSONValues does what the cap on a body's size cannot. huma holds every value of a body, and an error for
	// each, before a handler runs, so 16 MiB of "{}," would take 2.5 GiB, and no deadline would interrupt it.
	maxJSONValues = 500_000
	maxDetail     = 64 << 10
	maxErrors     = 20
)

// huma takes both settings from globals.
func init() {
	for name, format := range huma.DefaultFormats {
		format.Unmarshal = unmarshalBounded
		huma.DefaultFormats[name] = format
	}
	newError := huma.NewError
	huma.NewError = func(status int, detail string, errs ...error) huma.StatusError {
		return newError(status, clipDetail(detail), briefly(errs)...)
	}
}

// unmarshalBounded is json.Unmarshal for a body of at most maxJSONValues values.
// It counts them first, by the commas and opening brackets that are outside strings.
func unmarshalBounded(data []byte, into any) error {
	values, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			values++
		}
		if values > maxJSONValues {
			return fmt.Errorf("it is over the limit of %d JSON values", maxJSONValues)
		}
	}
	return json.Unmarshal(data, into)
}

// clipDetail keeps the first lines of a message, each of a length that can be read.
func clipDetail(detail string) string {
	var kept strings.Builder
	for line := range strings.Lines(detail) {
		if kept.Len() > maxDetail {
			return kept.String() + "and more"
		}
		if len(line) > maxDetail/4 {
			line = yamlfile.Clip(line)
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// briefly leaves out the values that huma would send back, which may be the whole body, or a secret.
func briefly(errs []error) (brief []error) {
	for _, err := range errs[:min(len(errs), maxErrors)] {
		if detailed, ok := err.(huma.ErrorDetailer); ok {
			d := detailed.ErrorDetail()
			err = &huma.ErrorDetail{Location: yamlfile.Clip(d.Location), Message: yamlfile.Clip(d.Message)}
		}
		brief = append(brief, err)
	}
	return brief
}
