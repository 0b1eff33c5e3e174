package api

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnotherOriginMayOnlyReadAndOnlyWithASession(t *testing.T) {
	for name, c := range map[string]struct {
		method, header, value string
		allowed               bool
	}{
		"asking to read":  {http.MethodOptions, "Access-Control-Request-Method", http.MethodGet, true},
		"asking to write": {http.MethodOptions, "Access-Control-Request-Method", http.MethodPost, false},
		"a session":       {http.MethodGet, "Authorization", "Bearer orchd-session.a", true},
		"a token":         {http.MethodGet, "Authorization", "Bearer orchd_a", false},
		"no credential":   {http.MethodGet, "Accept", "*/*", false},
		"a write":         {http.MethodPost, "Authorization", "Bearer orchd-session.a", false},
	} {
		r := httptest.NewRequest(c.method, "/v1/map", nil)
		r.Header.Set("Origin", "https://s1.example.com")
		r.Header.Set(c.header, c.value)
		w := httptest.NewRecorder()
		assert.Equal(t, c.allowed && c.method == http.MethodOptions, allowOtherPages(w, r), name)
		assert.Equal(t, c.allowed, w.Header().Get("Access-Control-Allow-Origin") != "", name)
	}
}
