package client

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"cofre/broker/wire"
)

// WithBody returns a request with the length of its body and, unless it names one, the body's type.
func WithBody(request wire.CallAPI, body *io.SectionReader) wire.CallAPI {
	request.Length = body.Size()
	if slices.ContainsFunc(request.Headers, func(h wire.Text) bool { return strings.HasPrefix(strings.ToLower(string(h)), "content-type:") }) {
		return request
	}
	start := make([]byte, 512)
	n, _ := body.ReadAt(start, 0)
	contentType := "application/x-www-form-urlencoded" // as with curl
	if bytes.IndexAny(bytes.TrimSpace(start[:n]), "{[") == 0 {
		contentType = "application/json"
	}
	request.Headers = append(request.Headers, wire.Text("Content-Type: "+contentType))
	return request
}
