package testrig

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// SoakClients is how many commands a soak has under way at once.
const SoakClients = 100

// A Soak is many numbered commands, each of which signs a ledger on the server.
type Soak struct {
	Count int

	t      TB
	ledger string
}

// NewSoak plans 20,000 commands, or as many as COFRE_SOAK_COMMANDS says.
func NewSoak(t TB, server *Server) *Soak {
	t.Helper()
	s := &Soak{Count: 20_000, t: t, ledger: filepath.Join(server.Dir, "ledger")}
	if text := os.Getenv("COFRE_SOAK_COMMANDS"); text != "" {
		var err error
		s.Count, err = strconv.Atoi(text)
		check(t, err)
	}
	return s
}

// Command returns the nth line, and what it prints and exits with.
func (s *Soak) Command(n int) (line, stdout string, status int) {
	number, status := strconv.Itoa(n), n%3
	return "echo " + number + " >>" + s.ledger + "; echo " + number + "; exit " + strconv.Itoa(status), number + "\n", status
}

// Start calls run once for each command. The channel closes after the last.
func (s *Soak) Start(run func(n int)) <-chan struct{} {
	var taken atomic.Int64
	var clients sync.WaitGroup
	for range SoakClients {
		clients.Go(func() {
			for n := int(taken.Add(1)); n <= s.Count; n = int(taken.Add(1)) {
				run(n - 1)
			}
		})
	}
	done := make(chan struct{})
	go func() { clients.Wait(); close(done) }()
	return done
}

// Runs returns how often the server has run each command.
func (s *Soak) Runs() []int {
	s.t.Helper()
	ledger, err := os.ReadFile(s.ledger)
	check(s.t, err)
	runs := make([]int, s.Count)
	for number := range strings.FieldsSeq(string(ledger)) {
		n, err := strconv.Atoi(number)
		check(s.t, err)
		runs[n]++
	}
	return runs
}

// Recorded returns the commands that an audit log and its rotated files allowed.
func (s *Soak) Recorded(log string) map[string]bool {
	s.t.Helper()
	files, err := filepath.Glob(strings.TrimSuffix(log, filepath.Ext(log)) + "*")
	check(s.t, err)
	allowed := make(map[string]bool)
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(s.t, err)
		for line := range bytes.Lines(data) {
			var record struct{ Event, Verdict, Command string }
			check(s.t, json.Unmarshal(line, &record))
			if record.Event == "request" && record.Verdict == "allow" {
				allowed[record.Command] = true
			}
		}
	}
	return allowed
}
