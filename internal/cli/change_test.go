package cli

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func TestAPersonIsAskedAgainIfTheQuestionsHaveChanged(t *testing.T) {
	var shown bytes.Buffer
	// A terminal hands over no more than has been typed.
	typed := iotest.OneByteReader(strings.NewReader("y\nn\n"))
	a := &app{Env: Env{Stdin: typed, Stderr: &shown, Terminal: true}}
	questions := []string{"wipe a;\n  wipe b", "wipe c"}
	var sent []client.ChangeOptions
	_, err := a.confirmed(t.Context(), client.ChangeOptions{}, func(o client.ChangeOptions) (apiv1.Change, error) {
		sent = append(sent, o)
		return apiv1.Change{}, &client.Error{Status: http.StatusPreconditionRequired, Message: questions[len(sent)-1]}
	})
	assert.EqualError(t, err, "nothing was changed")
	assert.Equal(t, []client.ChangeOptions{{}, {Yes: true, Confirms: questions[0]}}, sent)
	assert.Equal(t, "wipe a;\n  wipe b. Go ahead? [y/N] wipe c. Go ahead? [y/N] ", shown.String())
}
