package http

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cofre/broker/gate"
	"cofre/httpexec"
	"cofre/internal/lazyregexp"
)

// routineHeader matches the headers that do not choose what a request does. Many of them differ each time that a tool runs.
var routineHeader = lazyregexp.New(`^(Accept.*|Authorization|Baggage|Cache-Control|Content-(Type|Encoding)|Cookie|Pragma|Sec-Fetch-.*|Te|X-Stainless-.*)$|` +
	`(Date|Idempotency-Key|(Correlation|Invocation|Request)-Id|Nonce|Session|Telemetry|Timestamp|Trace.*|User-Agent)$`)

// summary returns what the owner approves. A header can name the target of a write, or the account that it is for.
func (c Call) summary() string {
	var summary strings.Builder
	if c.Output == gate.Exact {
		summary.WriteString("(exact output) ")
	}
	summary.WriteString(c.Request.Method + " " + c.Request.Path)
	if c.intent().Reads() {
		return summary.String()
	}
	for _, name := range slices.Sorted(maps.Keys(c.Request.Header)) {
		if !routineHeader().MatchString(name) && !slices.Contains(httpexec.HopHeaders, name) {
			for _, value := range c.Request.Header[name] {
				fmt.Fprintf(&summary, " -H %q", name+": "+value)
			}
		}
	}
	return summary.String()
}
