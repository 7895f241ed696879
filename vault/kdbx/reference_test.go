package kdbx

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	kp "github.com/tobischo/gokeepasslib/v3"
)

func shared() entry {
	return entry{
		Group: "private", Title: "Shared", UserName: "admin", URL: "ssh://db.example:2222/srv?q#f", Password: canary, Notes: "a note",
		Attributes: attrs{"rack": "r12", "rack again": "r12"}, Protected: attrs{"pin": canary + " pin"},
	}
}

func TestReferencesInAPassword(t *testing.T) {
	id := shared().ID()
	tests := map[string]string{
		"{REF:P@I:" + strings.ToUpper(id) + "}": canary,
		"{ref:p@i:" + id + "}":                  canary,
		"<{REF:U@T:Shared}:{REF:P@T:shared}>":   "<admin:" + canary + ">",
		"{REF:T@U:admin}":                       "Shared",
		"{REF:N@P:" + canary + "}":              "a note",
		"{REF:A@N:a note}":                      shared().URL,
		"{REF:I@A:" + shared().URL + "}":        strings.ToUpper(id),
		"{REF:P@O:r12}":                         canary,
		"{REF:P@T:chain}":                       "link-" + canary,
		"{REF:P@T:twin}":                        "exact",
		"{S:pin}{s:PIN}":                        "77",
		"{USERNAME}/{username}/{Notes}":         "me/me/mine",
		"{URL}":                                 "ssh://h.example:22/p",
		"{URL:HOST} {url:port} {URL:RMVSCM}":    "h.example 22 h.example:22/p",
		"a{b}{}{{c}{URL:x}{S:}{REF}}{":          "a{b}{}{{c}{URL:x}{S:}{REF}}{",
		"{{USERNAME}}":                          "{me}",
	}
	entries := []entry{
		shared(), server("twin", "exact"), server("TWIN", "other case"),
		{Title: "chain", UserName: "link", Password: "{USERNAME}-{REF:P@T:Shared}"},
		inGroup("bin", shared()),
	}
	for password := range tests {
		entries = append(entries, entry{
			Title: fmt.Sprintf("%x", password), UserName: "me", URL: "ssh://h.example:22/p", Notes: "mine",
			Password: password, Protected: attrs{"pin": "7"},
		})
	}
	c := catalogOf(t, entries...)
	for password, want := range tests {
		t.Run(password, func(t *testing.T) { wantPassword(t, c, fmt.Sprintf("%x", password), want) })
	}
}

func TestReferencesInPublicFields(t *testing.T) {
	e := lookup(t, catalogOf(t, shared(), entry{
		Title: "db-{S:site}", UserName: "{REF:U@P:" + canary + "}", URL: "{REF:A@T:Shared}",
		Attributes: attrs{"site": "eu", "cofre.description": "{TITLE} as {USERNAME}"},
	}), "db-eu")
	check(t, e.Err)
	if e.Address.String() != "admin@db.example:2222" || e.Settings.Description != "db-eu as admin" {
		t.Errorf("entry = %+v", e)
	}
}

func TestBrokenReferences(t *testing.T) {
	deleted := inGroup("bin/old", server("deleted", canary))
	for password, want := range map[string]error{
		"{REF:P@T:missing}":              errNoTarget,
		"{REF:P@P:" + canary + " guess}": errNoTarget,
		"{REF:P@I:" + deleted.ID() + "}": errNoTarget,
		"{REF:P@T:twin}":                 errManyTargets,
		"{REF:P@T:partner}":              errCycle,
		"x{PASSWORD}":                    errCycle,
		"{REF:X@T:Shared}":               errMalformed,
		"{REF:P@P:" + canary:             errMalformed,
		"{S:missing}":                    errNoAttribute,
		"pin{TIMEOTP}":                   errNotFixed,
		"{T-CONV:/{USERNAME}/Upper/}":    errNotFixed,
		"{t-replace-rx:/abc/b/x/}":       errNotFixed,
		"pin{TOTP}":                      errNotFixed,
		"{URL:HOST}":                     errURLPart,
	} {
		t.Run(password, func(t *testing.T) {
			c := catalogOf(t, server("web", password), server("partner", "{REF:P@T:web}"), shared(), deleted,
				server("twin", "1"), server("twin", "2"))
			for _, name := range []string{"web", "partner"} {
				e := lookup(t, c, name)
				wantError(t, e.Err, "its password")
				if got, err := e.Credential(t.Context()); !errors.Is(err, want) || !got.Password.Empty() {
					t.Errorf("credential of %s: error = %v, want %v", name, err, want)
				}
			}
		})
	}
}

func TestPromise1NoReferenceMovesASecretIntoView(t *testing.T) {
	others := []entry{
		shared(),
		{Group: "private", Title: "relay", UserName: "{REF:P@T:Shared}", Notes: "{S:pin}", Protected: attrs{"pin": canary}},
		{Group: "private", Title: "url", URL: "ssh://me:" + canary + "@h", UserName: "{URL:PASSWORD}", Notes: "{URL:RMVSCM}"},
	}
	for _, text := range []string{
		"{PASSWORD}", "{S:Password}", "{s:password}", "{S:pin}", "{REF:P@T:Shared}",
		"{REF:U@T:relay}", "{REF:N@T:relay}", "{REF:A@T:url}", "{REF:U@T:url}", "{REF:N@T:url}",
		"{REF:U@P:" + canary + " wrong}", "{REF:U@P:a}" + canary + "}", "{REF:U@P:" + canary,
	} {
		t.Run(text, func(t *testing.T) {
			entries := []entry{server("title "+text, canary), server("user", canary), server("address", canary), server("setting", canary)}
			entries[0].URL = "me@h"
			entries[1].UserName, entries[2].URL, entries[3].Attributes = text, text, attrs{"cofre.description": text}
			for i := range entries {
				entries[i].Protected = attrs{"pin": canary}
			}
			c := catalogOf(t, append(entries, others...)...)
			wantServers(t, c, "address", "setting", "title {…}", "user")
			for _, e := range c.Servers() {
				wantError(t, e.Err, "its ")
				if shown := fmt.Sprintf("%+v", *e); strings.Contains(shown, canary) {
					t.Errorf("a secret shows in %s", shown)
				}
			}
		})
	}
}

func TestPromise1AProtectedSettingIsNotShown(t *testing.T) {
	web := server("web", "")
	web.Protected = attrs{"cofre.description": canary}
	e := lookup(t, catalogOf(t, web), "web")
	wantError(t, e.Err, "cofre.description", "protected")
	if e.Attributes[0].Value != "" {
		t.Errorf("attributes = %q", e.Attributes)
	}
}

func TestAVaultMayProtectTitleUserAndURL(t *testing.T) {
	web := entry{Title: "web", UserName: "deploy", URL: "{USERNAME}@{TITLE}.example"}
	source := write(t, spec{Entries: []entry{web}, Adjust: func(db *kp.Database) {
		fields := db.Content.Root.Groups[0].Groups[0].Entries[0].Values
		for i := range fields {
			fields[i].Value.Protected.Bool = true
		}
	}})
	check(t, lookup(t, catalog(t, open(t, source)), "web").Err)
}

func TestExponentialReferencesEnd(t *testing.T) {
	for seed, want := range map[string]error{"x": errTooLong, "": nil} {
		entries := []entry{server("e0", seed)}
		for i := range 100 {
			entries = append(entries, server(fmt.Sprint("e", i+1), strings.Repeat(fmt.Sprintf("{REF:P@T:e%d}", i), 2)))
		}
		if err := lookup(t, catalogOf(t, entries...), "e100").Err; !errors.Is(err, want) {
			t.Errorf("from %q: error = %v, want %v", seed, err, want)
		}
	}
}

// BenchmarkOpen has each of 10,000 entries refer to the next, and carry a key.
func BenchmarkOpen(b *testing.B) {
	entries := make([]entry, 10_000)
	for i := range entries {
		entries[i] = server(fmt.Sprint("e", i), fmt.Sprintf("{REF:P@T:e%d}", i+1))
		entries[i].Attachments = files{"id": fmt.Append(nil, opensshKey, i)}
	}
	source := write(b, spec{Entries: append(entries, server("e10000", canary))})
	for b.Loop() {
		_, err := Open(source, master())
		check(b, err)
	}
}
