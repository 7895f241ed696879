package http

import (
	nethttp "net/http"
	"strings"

	"cofre/httpexec"
	"cofre/internal/fault"
	"cofre/vault"
)

// route returns the call for a tool's request. Among the tunnel's entries, the one
// with the longest base that holds the path gets it. No header has a say.
func (p *proxy) route(names []string, r *nethttp.Request) Call {
	method := strings.ToUpper(r.Method) // as many servers read it, so the policy must too
	call := Call{Entry: names[0], Request: httpexec.Request{Method: method, Path: r.RequestURI, Header: r.Header, Length: r.ContentLength}}
	keepOffered(r.Header)

	var chosen, rival *vault.Entry
	for _, name := range names {
		entry := p.entries[name]
		below, ok := strings.CutPrefix(r.RequestURI, entry.Base.EscapedPath())
		switch {
		case !ok, below != "" && below[0] != '/' && below[0] != '?':
		case chosen == nil || len(below) < len(call.Request.Path):
			chosen, rival, call.Entry, call.Request.Path = entry, nil, name, below
		case len(below) == len(call.Request.Path) && entry.ID != chosen.ID:
			rival = entry
		}
	}

	base := p.entries[call.Entry].Base
	switch {
	case chosen == nil:
		call.Invalid = fault.Refused.Errorf("the path is not below the entry's URL, %s", base)
	case rival != nil:
		call.Invalid = fault.WithHint(fault.Refused.Errorf("%s and %s have the same URL", chosen.Name, rival.Name),
			"run with one of them, or use their COFRE_URL_ variables")
	case !strings.EqualFold(r.Host, base.Host) && !strings.EqualFold(r.Host, httpexec.HostPort(base)):
		call.Invalid = fault.Refused.New("the Host header names another host, and the entry alone decides the host")
	}
	return call
}
