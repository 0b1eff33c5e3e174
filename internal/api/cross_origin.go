package api

import (
	"net/http"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// allowOtherPages lets the web page that one server has served read from another, once its own is gone. It reports whether it has answered.
// Any origin will do, since no cookie counts here: a page reads nothing without a browser's session, and that cannot write.
func allowOtherPages(w http.ResponseWriter, r *http.Request) (answered bool) {
	header := w.Header()
	switch {
	case r.Header.Get("Origin") == "" || r.Header.Get(forwardedHeader) != "":
	case r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") == http.MethodGet:
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Access-Control-Allow-Headers", "Authorization, If-None-Match")
		header.Set("Access-Control-Max-Age", "3600")
		w.WriteHeader(http.StatusNoContent)
		return true
	case r.Method == http.MethodGet && strings.HasPrefix(bearerOf(r), string(browserSession)+"."):
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Access-Control-Expose-Headers", "Date, ETag, "+apiv1.StaleHeader)
	}
	return false
}
