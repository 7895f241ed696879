package http

import (
	"cmp"
	"fmt"
	"io"
	nethttp "net/http"
	"strings"

	"cofre/broker/dial"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/httpexec"
	"cofre/internal/fault"
	"cofre/policy"
)

// Direct returns the action for cofre http, which prints the decoded reply as text or data.
func Direct(pools *dial.Pools, request wire.CallAPI) Call {
	call := Call{Entry: request.Entry, Pools: pools, Request: httpexec.Request{
		Method: strings.ToUpper(cmp.Or(request.Method, nethttp.MethodGet)), Path: string(request.Path), Length: request.Length,
		Header: nethttp.Header{},
	}}
	if path, _, _ := strings.Cut(call.Request.Path, "?"); path != "" && path[0] != '/' && !strings.Contains(path, "://") {
		call.Request.Path = "/" + call.Request.Path
	}
	for _, line := range request.Headers {
		name, value, ok := strings.Cut(string(line), ":")
		if !ok {
			call.Invalid = fault.Usage.New(`a header is written as "Name: value"`)
		}
		call.Request.Header.Add(strings.TrimSpace(name), strings.Trim(value, " \t"))
	}
	call.Request.Header.Set("Accept-Encoding", strings.Join(offered, ", "))
	call.Output = outputFor(request.Exact, request.Masked)
	call.Exposure = policy.ExposureOfFile(call.intent().Path)
	call.Deliver = func(reply *nethttp.Response, grant *gate.Grant, stdout io.Writer) error {
		if request.Include {
			if err := writeHead(stdout, reply); err != nil {
				return err
			}
		} else if notice := describe(reply); notice != "" {
			grant.Notify(notice)
		}
		encoding, err := encodingOf(reply)
		if err != nil {
			return err
		}
		return encoding.Expand(stdout, reply.Body)
	}
	return call
}

// describe returns what a caller who sees only the body should know of a reply.
func describe(reply *nethttp.Response) string {
	status := fmt.Sprintf("the API answered %d %s", reply.StatusCode, nethttp.StatusText(reply.StatusCode))
	switch location := reply.Header.Get("Location"); {
	case reply.StatusCode < nethttp.StatusMultipleChoices:
		return ""
	case reply.StatusCode < nethttp.StatusBadRequest && location != "":
		return status + "; cofre follows no redirect, and this one leads to " + location
	}
	return status
}

func writeHead(to io.Writer, reply *nethttp.Response) error {
	var head strings.Builder
	fmt.Fprintf(&head, "%s %s\r\n", strings.TrimSuffix(reply.Proto, ".0"), reply.Status)
	_ = reply.Header.Write(&head) // a Builder does not fail
	_, err := io.WriteString(to, head.String()+"\r\n")
	return err
}

func outputFor(exact, masked bool) gate.Output {
	switch {
	case exact:
		return gate.Exact
	case masked:
		return gate.Masked
	}
	return gate.TextOrData
}
