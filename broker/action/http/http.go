// Package http is the action that sends one request to an API, with the token from the vault.
package http

import (
	"cmp"
	"context"
	"fmt"
	"io"
	nethttp "net/http"
	"strings"

	"cofre/broker/dial"
	"cofre/broker/gate"
	"cofre/httpexec"
	"cofre/internal/fault"
	"cofre/mask/mark"
	"cofre/policy"
	"cofre/sshexec"
	"cofre/vault"
)

// statusHTTPError is curl's exit status for a reply of 400 or more.
const statusHTTPError = 22

// A Call is the gate.Action for one HTTP request. The request's body is the caller's stdin.
type Call struct {
	Entry   string
	Request httpexec.Request
	Pools   *dial.Pools
	// Invalid, if set, is why the way in could not read the request.
	Invalid error

	// Output and Exposure tell the gate how to treat what Deliver writes to stdout.
	Output   gate.Output
	Exposure policy.Exposure
	Deliver  func(reply *nethttp.Response, grant *gate.Grant, stdout io.Writer) error
}

func (c Call) intent() policy.CallAPI {
	path, _, _ := strings.Cut(c.Request.Path, "?")
	return policy.CallAPI{Method: c.Request.Method, Path: cmp.Or(path, "/")}
}

func (c Call) need() gate.Need { return gate.Need{Entry: c.Entry, Kind: vault.API, Intent: c.intent()} }

// Plan implements gate.Action.
func (c Call) Plan() (gate.Plan, error) {
	plan := gate.Plan{Op: "http", Summary: c.summary(), Needs: []gate.Need{c.need()}, Input: gate.BodyInput, Output: c.Output, Exposure: c.Exposure}
	plan.Noun = "request"
	if c.Invalid != nil {
		return plan, c.Invalid
	}
	if mark.In(fmt.Appendln(nil, c.Request.Path, c.Request.Header)) {
		return plan, mark.ErrInRequest
	}
	return plan, c.Request.Check()
}

// Run implements gate.Action.
func (c Call) Run(ctx context.Context, grant *gate.Grant, streams gate.Streams) (gate.Exit, error) {
	entry := grant.Entry(c.need())
	credential, err := c.credential(ctx, grant)
	if err != nil {
		return gate.Exit{}, fault.RanNo.Wrap(err)
	}
	request := c.Request
	request.Body, request.Reads = streams.Stdin, c.intent().Reads()

	ctx = sshexec.WithNewHostNotice(ctx, func(name, fingerprint string) { grant.Notify(dial.NewHostNotice(name, fingerprint)) })
	reply, err := c.Pools.API(entry).Do(ctx, request, credential)
	switch {
	case err != nil && fault.Of(err).Ran == fault.RanNo:
		return gate.Exit{}, fmt.Errorf("the request was not sent to %s: %w", entry.Name, dial.WithAdvice(entry, err))
	case err != nil && request.Reads:
		return gate.Exit{}, fmt.Errorf("no reply came from %s: %w", entry.Name, err)
	case err != nil:
		return gate.Exit{}, fault.WithHint(fmt.Errorf("no reply came from %s, and the request may have been carried out: %w", entry.Name, err),
			"check before sending it again")
	}
	defer reply.Body.Close()
	failed := reply.StatusCode >= nethttp.StatusBadRequest
	to := streams.Stdout
	if failed && c.Output == gate.Exact { // the caller keeps no file then, and still needs the API's reason
		to = streams.Stderr
	}
	if err := c.Deliver(reply, grant, to); err != nil {
		return gate.Exit{}, fmt.Errorf("%s answered %d, but its reply did not arrive whole: %w", entry.Name, reply.StatusCode, err)
	}
	if failed {
		return gate.Exit{Status: statusHTTPError}, nil
	}
	return gate.Exit{}, nil
}

func (c Call) credential(ctx context.Context, grant *gate.Grant) (httpexec.Credential, error) {
	token, err := grant.Secret(ctx, c.need())
	entry := grant.Entry(c.need())
	switch auth := entry.Settings.HTTP; auth.Place {
	case vault.InBasic:
		return httpexec.Basic(strings.TrimSpace(entry.UserName), token), err
	case vault.InHeader:
		return httpexec.InHeader(auth.Name, auth.Prefix, token), err
	case vault.InQuery:
		return httpexec.InQuery(auth.Name, token), err
	}
	return httpexec.InHeader("Authorization", "Bearer ", token), err
}
