package vault

import (
	"strings"
	"testing"

	"cofre/internal/fault"
	"cofre/policy"
)

func withAttributes(title, url string, pairs ...string) Record {
	r := Record{ID: title + url, Title: title, URL: url, Group: []string{"cofre"}}
	for i := 0; i < len(pairs); i += 2 {
		r.Attributes = append(r.Attributes, Attribute{pairs[i], pairs[i+1]})
	}
	return r
}

func TestPromise3AnEntryIsUsedOnlyAsItsOwnKind(t *testing.T) {
	c := NewCatalog(Database{Access: t.Context(), Records: []Record{
		withAttributes("loja", "deploy@loja"), withAttributes("web-1", "deploy@web"), withAttributes("bank", "https://bank.example"),
		withAttributes("db", "root@db:3306", "Cofre.Servers", " Loja \r\nweb-*"), withAttributes("loja", "", AttrServers, "loja"),
		withAttributes("dns", "API.example.com:443/v4/", AttrHTTP, "Bearer"),
		withAttributes("cofre", "", "cofre.policy", "open", "cofre.jump", "loja", "cofre.allow", "*"),
	}})
	for name, kinds := range map[string][]Kind{"loja": {Server, ServerSecret}, "db": {ServerSecret}, "dns": {API}, "bank": nil, "cofre": nil} {
		for _, kind := range []Kind{Server, ServerSecret, API} {
			entry, err := c.FindKind(name, kind)
			if want := len(kinds) > 0 && (kinds[0] == kind || kinds[len(kinds)-1] == kind); want != (err == nil) ||
				want && entry.Kind != kind || !want && fault.KindOf(err) != fault.NoEntry {
				t.Errorf("%s as a %v: %v", name, kind, err)
			}
		}
	}
	if servers := c.Servers(); len(servers) != 2 || servers[0].Name != "loja" {
		t.Errorf("the servers are %v", servers)
	}

	db, _ := c.FindKind("db", ServerSecret)
	for server, want := range map[string]policy.Verdict{"LOJA": policy.Allow, "cofre/web-1": policy.Allow, "web-2": policy.Deny, "db": policy.Deny} {
		if d := db.Judge(policy.UseSecret{Server: server, Listed: true}); d.Verdict != want {
			t.Errorf("db on %s: %+v", server, d)
		}
	}
	dns, _ := c.FindKind("dns", API)
	if d := dns.Judge(policy.CallAPI{Method: "POST", Path: "/"}); d.Verdict != policy.Ask || dns.Jump != nil || dns.Location() != "https://api.example.com/v4" {
		t.Errorf("dns is at %s, and a POST gets %+v", dns.Location(), d)
	}
}

func TestBadSecretsAndAPIs(t *testing.T) {
	for problem, records := range map[string][]Record{
		"in clear":      {withAttributes("x", "http://api.example.com", AttrHTTP, "bearer")},
		"no user":       {withAttributes("x", "https://token@api.example.com", AttrHTTP, "bearer")},
		"wildcards":     {withAttributes("x", "https://*.example.com", AttrHTTP, "bearer")},
		"header NAME":   {withAttributes("x", "https://example.com", AttrHTTP, "header Host")},
		"not both":      {withAttributes("x", "https://example.com", AttrHTTP, "bearer", AttrServers, "*")},
		"cannot set":    {withAttributes("x", "https://example.com", AttrHTTP, "bearer"), withAttributes("cofre", "", AttrServers, "*")},
		"not an SSH se": {withAttributes("x", "http://10.0.0.1", AttrHTTP, "basic", AttrJump, "y"), withAttributes("y", "", AttrServers, "*")},
	} {
		if _, err := NewCatalog(Database{Access: t.Context(), Records: records}).FindKind("x", API); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}
