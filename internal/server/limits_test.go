package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARequestPastALimitGetsAShortRefusal(t *testing.T) {
	t.Parallel()
	n := newNode(t, "s1", "").start()
	token := word(t, n.local("token", "create"))
	file := func(text string) string { return `{"files": [{"name": "f", "text": "` + text + `"}]}` }
	long := strings.Repeat("x", 1<<20)
	for want, c := range map[string]struct {
		status int
		body   string
	}{
		"limit=16777216":              {http.StatusRequestEntityTooLarge, strings.Repeat(" ", 16<<20+1)},
		"limit of 500000 JSON values": {http.StatusBadRequest, `{"files": [` + strings.Repeat("[],", 1<<20) + `[]]}`},
		"required property":           {http.StatusUnprocessableEntity, `{"files": [` + strings.Repeat("{},", 40_000) + `{}]}`},
		"unexpected end":              {http.StatusBadRequest, `{"files": "` + long},
		"unexpected property":         {http.StatusUnprocessableEntity, `{"` + long + `": 1}`},
		"limit of 750000 entries":     {http.StatusBadRequest, file(`[\"a\"` + strings.Repeat(",a", 1<<20) + "]")},
		"limit of 64":                 {http.StatusBadRequest, file(strings.Repeat("[", 1000))},
		"is malformed":                {http.StatusBadRequest, file("service_type: " + long)},
		"over 512 KiB":                {http.StatusBadRequest, file("{service_type: a, spec: {command: [a, " + long + "]}}")},
	} {
		status, text := n.request(http.MethodPost, "/v1/apply", token, "", c.body)
		if assert.Less(t, len(text), 8<<10, want) {
			assert.Equal(t, c.status, status, text)
			assert.Contains(t, text, want)
		}
	}
	status, text := n.request(http.MethodGet, "/v1/export?service="+long[:500_000], token, "", "")
	assert.Equal(t, http.StatusNotFound, status)
	assert.Less(t, len(text), 8<<10)
}
