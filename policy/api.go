package policy

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"cofre/internal/urlpath"
	"cofre/policy/internal/wildcard"
	"cofre/policy/shell"
)

// CallAPI sends an HTTP request. Its patterns are a method and a path: `POST /zones/*/dns_records`.
type CallAPI struct {
	Method string
	// Path is below the API's base, as it is sent, without its query.
	Path string
}

func (CallAPI) operation() operation { return operation{} }

// Reads reports whether the method is one that changes nothing.
func (c CallAPI) Reads() bool {
	return slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, c.Method)
}

func (c CallAPI) judge(r Rules) Decision {
	d := Decision{Reads: c.Reads(), Destructive: c.Method == http.MethodDelete}
	subject := shell.Quote(c.Method + " " + c.Path)
	for _, list := range []struct {
		verdict  Verdict
		patterns []Pattern
		matches  func(Pattern) bool
	}{{Deny, r.Deny, c.isCaughtBy}, {Ask, r.Ask, c.isCaughtBy}, {Allow, r.Allow, c.isPermittedBy}} {
		if i := slices.IndexFunc(list.patterns, list.matches); i >= 0 {
			d.Verdict, d.Reason = list.verdict, fmt.Sprintf("%s matches the %s pattern %s", subject, list.verdict, shell.Quote(list.patterns[i].text))
			return d
		}
	}
	switch {
	case d.Reads:
		d.Verdict, d.Reason = Allow, "the request only reads"
	case d.Destructive:
		d.Verdict, d.Reason = r.Profile.verdictOnDamage(), fmt.Sprintf("%s deletes something, and the policy is %s", subject, r.Profile)
	default:
		d.Verdict, d.Reason = r.Profile.verdictOnWrites(), fmt.Sprintf("%s may change something, and the policy is %s", subject, r.Profile)
	}
	return d
}

// request returns the pattern's method and path. A pattern may leave out either one.
func (p Pattern) request() (method, path string) {
	switch {
	case len(p.words) == 1 && strings.HasPrefix(p.words[0], "/"):
		return "*", p.words[0]
	case len(p.words) == 1:
		return strings.ToUpper(p.words[0]), "*"
	case strings.HasPrefix(p.words[1], "/"), strings.HasPrefix(p.words[1], "*"):
		return strings.ToUpper(p.words[0]), strings.Join(p.words[1:], " ")
	}
	return strings.ToUpper(p.words[0]), "/" + strings.Join(p.words[1:], " ")
}

// isPermittedBy is strict: the path must match as it is sent.
func (c CallAPI) isPermittedBy(p Pattern) bool {
	method, path := p.request()
	return wildcard.Match(method, c.Method) && wildcard.Match(path, c.Path)
}

// isCaughtBy is generous: it also matches every spelling that a server may take
// for the same path, and a HEAD for a GET.
func (c CallAPI) isCaughtBy(p Pattern) bool {
	method, want := p.request()
	if !wildcard.Match(method, c.Method) && (method != http.MethodGet || c.Method != http.MethodHead) {
		return false
	}
	want, got := urlpath.Normal(want), urlpath.Normal(c.Path)
	return wildcard.Match(want, got) || wildcard.Match(want, got+"/") || wildcard.Match(want, strings.TrimSuffix(got, path.Ext(got)))
}

// OpenProxy lets a local command send requests, each of which is judged as a CallAPI.
type OpenProxy struct{}

func (OpenProxy) operation() operation { return operation{} }

func (OpenProxy) judge(Rules) Decision {
	return Decision{Verdict: Allow, Reason: "each of its requests is judged separately"}
}
