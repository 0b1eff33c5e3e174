package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

const longestLogin = 366 * 24 * time.Hour

// loginLink is the result of orchctl ui.
type loginLink struct {
	URL            string    `json:"url"`
	Expires        time.Time `json:"expires"`
	SessionExpires time.Time `json:"session_expires"`
}

func (a *app) newUI() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui", Short: "Print a link that logs a browser in to the web page", Args: arguments(0, 0),
		Long: `Print a link that logs a browser in to the web page. The link is good for five minutes. The
browser can only read, and is logged out when your token expires or is revoked. On the local
socket, which needs no token, a viewer token named ui-... is made for that.`,
		Example: "  orchctl ui --ttl 8760h    # for a screen on a wall",
	}
	ttl := cmd.Flags().Duration("ttl", 30*24*time.Hour, "how long the browser stays logged in, up to a year")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if *ttl < time.Second || *ttl > longestLogin {
			return usage(fmt.Errorf("--ttl %v is not from 1s to %.0fh", *ttl, longestLogin.Hours()))
		}
		link, err := c.CreateLink(ctx, apiv1.NewLink{TTLSeconds: int64(ttl.Seconds())})
		if err != nil {
			return err
		}
		// A browser sends the fragment nowhere, so the secret is in no server's or proxy's log.
		out := loginLink{"https://" + link.Server + "/ui/#login=" + link.Secret, link.Expires, link.SessionExpires}
		a.notef("open this by %s; the browser can then read until %s", out.Expires.Local().Format(time.TimeOnly), out.SessionExpires.Local().Format(time.DateTime))
		a.notef("it warns of the certificate unless it trusts the cluster's CA")
		return a.print(out, func(t *table) { t.row(out.URL) })
	})
}
