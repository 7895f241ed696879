package main

import (
	"fmt"
	"net/http"

	"cofre/dev/testrig"
)

// startAPI serves HTTPS on loopback until cleanup, and returns the base URL. Its reply repeats the token, as some APIs do.
func startAPI(t testrig.TB, token string) string {
	return testrig.StartTLSServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"zones": ["example.com"], "signed_in_with": %q}`+"\n", token)
	})).URL + "/v4"
}
