package policy_test

import (
	"strings"
	"testing"

	"cofre/policy"
)

func TestAPIVerdicts(t *testing.T) {
	r := rules(t, "ask", []string{"post /zones/*/records", "DELETE /cache"}, []string{"GET /tokens"}, []string{"/admin/*", "DELETE /zones/*"})
	for request, want := range map[string]policy.Verdict{
		"GET /zones": allow, "HEAD /": allow, "OPTIONS /zones": allow, "POST /zones": ask, "PURGE /zones": ask, "DELETE /records/1": ask,
		"POST /zones/1/records": allow, "DELETE /cache": allow, "POST /zones/1/records/": ask, "POST /zones/1/%72ecords": ask,
		"GET /tokens": ask, "HEAD /tokens": ask, "GET /Tokens/": ask, "GET /tokens.json": ask, "GET /tokens;x=1": ask, "GET /%2574okens": ask,
		"GET /admin/users": deny, "GET /admin": deny, "PUT /admin//users": deny, `GET /admin\users`: deny, "DELETE /zones%2F1": deny,
	} {
		method, path, _ := strings.Cut(request, " ")
		if d := r.Judge(policy.CallAPI{Method: method, Path: path}); d.Verdict != want || d.Destructive != (method == "DELETE") {
			t.Errorf("%s: %+v, want %v", request, d, want)
		}
	}
	for name, want := range map[string][2]policy.Verdict{"read-only": {deny, deny}, "guarded": {allow, ask}, "open": {allow, allow}} {
		for i, method := range []string{"POST", "DELETE"} {
			if d := profile(t, name).Judge(policy.CallAPI{Method: method, Path: "/x"}); d.Verdict != want[i] {
				t.Errorf("%s under %s: %+v", method, name, d)
			}
		}
	}
}
