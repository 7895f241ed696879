package http

import (
	nethttp "net/http"
	"slices"
	"strings"

	"cofre/internal/fault"
	"cofre/mask/format"
)

// encodings has each Content-Encoding that cofre can decode.
var encodings = map[string]format.Format{
	"": format.Text, "identity": format.Text, "gzip": format.Gzip, "x-gzip": format.Gzip, "deflate": format.Zlib, "zstd": format.Zstd,
}

// offered are the encodings that cofre asks for. The gate knows their streams by the first bytes.
var offered = []string{"gzip", "zstd"}

// encodingOf returns format.Text for a reply that is not compressed, or has no body.
func encodingOf(reply *nethttp.Response) (format.Format, error) {
	if !hasBody(reply) {
		return format.Text, nil
	}
	name := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ", "))
	encoding, known := encodings[name]
	if !known {
		return encoding, fault.Failed.Errorf("cofre cannot decode the encoding %.40q, and so cannot check the reply for secrets", name)
	}
	return encoding, nil
}

func hasBody(reply *nethttp.Response) bool {
	return reply.ContentLength != 0 && reply.Request.Method != nethttp.MethodHead &&
		reply.StatusCode != nethttp.StatusNotModified && reply.StatusCode != nethttp.StatusNoContent
}

// keepOffered leaves in a request only the encodings that cofre asks for.
func keepOffered(header nethttp.Header) {
	accepted := slices.DeleteFunc(strings.Split(strings.Join(header.Values("Accept-Encoding"), ","), ","), func(item string) bool {
		name, _, _ := strings.Cut(item, ";")
		return !slices.Contains(offered, strings.ToLower(strings.TrimSpace(name)))
	})
	if len(accepted) == 0 {
		accepted = []string{"identity"}
	}
	header.Set("Accept-Encoding", strings.TrimSpace(strings.Join(accepted, ",")))
}
