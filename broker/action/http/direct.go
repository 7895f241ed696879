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
	"cofre/mask/format"
)

// encodings has each Content-Encoding that cofre can decode.
var encodings = map[string]format.Format{
	"": format.Text, "identity": format.Text, "gzip": format.Gzip, "x-gzip": format.Gzip, "deflate": format.Zlib, "zstd": format.Zstd,
}

// Direct returns the action for cofre http, which prints the decoded reply as text or data.
func Direct(pools *dial.Pools, request wire.CallAPI) Call {
	call := Call{Entry: request.Entry, Pools: pools, Request: httpexec.Request{
		Method: strings.ToUpper(cmp.Or(request.Method, nethttp.MethodGet)), Path: string(request.Path), Length: request.Length,
		Header: nethttp.Header{},
	}}
	if !strings.HasPrefix(call.Request.Path, "/") && !strings.Contains(strings.Split(call.Request.Path, "?")[0], "://") {
		call.Request.Path = "/" + call.Request.Path
	}
	for _, line := range request.Headers {
		name, value, ok := strings.Cut(string(line), ":")
		if !ok {
			call.Invalid = fault.Usage.New(`a header is written as "Name: value"`)
		}
		call.Request.Header.Add(strings.TrimSpace(name), strings.Trim(value, " \t"))
	}
	call.Request.Header.Set("Accept-Encoding", "gzip, zstd")
	switch {
	case request.Exact:
		call.Output = gate.Exact
	case request.Masked:
		call.Output = gate.Text
	}
	call.Deliver = func(reply *nethttp.Response, grant *gate.Grant, stdout io.Writer) error {
		if request.Include {
			if err := writeHead(stdout, reply); err != nil {
				return err
			}
		} else if notice := describe(reply); notice != "" {
			grant.Notify(notice)
		}
		return writeDecoded(stdout, reply)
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

func writeDecoded(to io.Writer, reply *nethttp.Response) error {
	if reply.Body == nethttp.NoBody || reply.ContentLength == 0 || reply.Request.Method == nethttp.MethodHead || reply.StatusCode == nethttp.StatusNotModified {
		return nil
	}
	encoding := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ", "))
	f, known := encodings[encoding]
	if !known {
		return fault.Failed.Errorf("cofre cannot decode the encoding %.40q, and so cannot check the reply for secrets", encoding)
	}
	return f.Expand(to, reply.Body)
}
