package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// EnrolHosts checks hosts and enrols the good ones. It calls progress as each check ends.
func (c *Client) EnrolHosts(ctx context.Context, hosts apiv1.Enrolment, o ChangeOptions, progress func(apiv1.HostCheck)) (apiv1.HostsReport, error) {
	return c.checking(ctx, request{http.MethodPost, "/v1/host-enrolments", o.query(), hosts}, progress)
}

// CheckHosts checks the named hosts again, or without names, all.
func (c *Client) CheckHosts(ctx context.Context, names []string, progress func(apiv1.HostCheck)) (apiv1.HostsReport, error) {
	return c.checking(ctx, request{method: http.MethodPost, path: "/v1/host-checks", body: apiv1.HostChecks{Hosts: names}}, progress)
}

func (c *Client) checking(ctx context.Context, r request, progress func(apiv1.HostCheck)) (report apiv1.HostsReport, err error) {
	err = c.stream(ctx, r, func(answer io.Reader) error {
		for lines := json.NewDecoder(answer); ; {
			var line apiv1.CheckLine
			switch err := lines.Decode(&line); {
			case err != nil:
				return err
			case line.Refused != nil:
				return &Error{Status: line.Refused.Status, Message: line.Refused.Detail}
			case line.Done != nil:
				report = *line.Done
				return nil
			case line.Checked != nil:
				progress(*line.Checked)
			}
		}
	})
	return report, err
}
