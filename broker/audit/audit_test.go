package audit

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestOneLineEachAfterATornOne(t *testing.T) {
	log := &Log{Path: filepath.Join(t.TempDir(), "audit.jsonl")}
	if err := os.WriteFile(log.Path, []byte(`{"time":"20`), 0o600); err != nil {
		t.Fatal(err)
	}
	commands := []string{"a\n{\"event\":\"forged\"}\x1b[2J", "not UTF-8: \xff"}
	for _, command := range commands {
		if err := log.Write(Record{Event: Requested, Command: command}); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(log.Path)
	lines := strings.Split(string(text), "\n")
	if err != nil || len(lines) != 4 || strings.Contains(string(text), "\x1b") {
		t.Fatalf("%q, %v", text, err)
	}
	var first, second Record
	if json.Unmarshal([]byte(lines[1]), &first) != nil || json.Unmarshal([]byte(lines[2]), &second) != nil ||
		first.Command != commands[0] || string(second.CommandBytes) != commands[1] {
		t.Errorf("%q", lines)
	}
}

func TestTheOwnerMayChangeTheFileBetweenRecords(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"delete": os.Remove,
		"move":   func(path string) error { return os.Rename(path, path+".old") },
		"cut":    func(path string) error { return os.Truncate(path, 5) },
		"replace with a copy": func(path string) error {
			text, err := os.ReadFile(path)
			return errors.Join(err, os.Remove(path), os.WriteFile(path, text, 0o600))
		},
	} {
		log := &Log{Path: filepath.Join(t.TempDir(), "audit.jsonl")}
		var last string
		err := errors.Join(log.Write(Record{ID: "before"}), change(log.Path), log.Write(Record{ID: "after"}),
			Reader{Path: log.Path, Each: func(r Record, _ []byte) { last = r.ID }, CaughtUp: func() {}}.Read(t.Context()))
		if log.Close(); err != nil || last != "after" {
			t.Errorf("%s: the last record is %q: %v", name, last, err)
		}
	}
}

func TestRotationLosesNothingThatIsKept(t *testing.T) {
	log := &Log{Path: filepath.Join(t.TempDir(), "audit.jsonl")}
	ctx, stop := context.WithCancel(t.Context())
	followed := make(chan string, 10)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	reading.Go(func() {
		_ = Reader{Path: log.Path, Follow: true, Each: func(r Record, _ []byte) { followed <- r.ID }, CaughtUp: func() {}}.Read(ctx)
	})
	const files = keptFiles + 2
	for i := range files {
		if err := log.Write(Record{ID: strconv.Itoa(i)}); err != nil {
			t.Fatal(err)
		}
		if got := <-followed; got != strconv.Itoa(i) {
			t.Fatalf("followed %s, want %d", got, i)
		}
		if err := os.Truncate(log.Path, maxSize); err != nil { // as a torn line of zeros
			t.Fatal(err)
		}
	}
	var ids string
	err := Reader{Path: log.Path, Each: func(r Record, _ []byte) { ids += r.ID + " " }, CaughtUp: func() {}}.Read(ctx)
	if want := "1 2 3 4 5 6 7 8 9 10 "; err != nil || ids != want {
		t.Errorf("got %s%v, want %s", ids, err, want)
	}
}

func TestSinceFindsRecordsInAnyOrderOfTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	long := strings.Repeat("x", 2*readSize)
	for file, text := range map[string]string{
		rotated(path, 2): `{"time":"2027-01-02T12:00:00Z","id":"a"}
{"time":"2001-01-01T00:00:00Z","id":"the clock was set back"}
`,
		rotated(path, 1): `{"time":"2027-01-02T13:59:59.999+02:00","id":"early in another zone"}
{"time":"2027-01-02T09:00:00.5-03:00","id":"b","command":"` + long + `"}
{"time":"2027-01-0
`,
		path: `{"id":"c", "time": "2027-01-03T00:00:00Z"}
{"id":"early, and written by another program", "time": "2027-01-01T00:00:00Z"}
{"time":"2001-01-01T00:00:01Z","id":"early","command":"` + long + `"}
`,
	} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var ids string
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	err := Reader{Path: path, Since: noon, Each: func(r Record, _ []byte) { ids += r.ID }, CaughtUp: func() {}}.Read(t.Context())
	if err != nil || ids != "abc" {
		t.Errorf("got %q, %v", ids, err)
	}
}

func TestALongTableIsPrintedAsItGoes(t *testing.T) {
	const requests = 3 * heldRows
	var out strings.Builder
	table := Table{Out: &out}
	for i := range requests {
		table.Add(Record{Event: Requested, ID: strconv.Itoa(i)})
		table.Add(Record{Event: Ended, ID: strconv.Itoa(i), Outcome: &Outcome{}})
	}
	early := strings.Count(out.String(), "\n")
	table.Flush()
	if lines := strings.Count(out.String(), "\n"); early < heldRows || lines != 1+requests || strings.Contains(out.String(), "no end") {
		t.Errorf("%d lines before the flush and %d after it, or a request was parted from its end", early, lines)
	}
}

func TestTable(t *testing.T) {
	var out strings.Builder
	table := Table{Out: &out}
	at := time.Date(2026, 3, 9, 14, 7, 31, 0, time.Local)
	for _, record := range []Record{
		{Event: Requested, ID: "1", Entry: "produção", Verdict: Allow, Command: "tail -f log"},
		{Event: Requested, ID: "2", Entry: "web", Verdict: Allow, By: "dialog", Command: "reboot\n\x1b[2J"},
		{Event: Requested, ID: "3", Entry: "web", Verdict: Deny, Command: "rm x", Reason: "refused; ask", Outcome: &Outcome{Status: 252}},
		{Event: Ended, ID: "2", Outcome: &Outcome{Milliseconds: 1250}},
		{},
		{Event: Ended, ID: "1", Outcome: &Outcome{Status: 124, Milliseconds: 30_000}},
	} {
		if record.Time = at; record.Event == "" {
			table.Flush()
		} else {
			table.Add(record)
		}
	}
	table.Flush()
	const want = `TIME                 ENTRY     VERDICT  APPROVED BY  STATUS  TOOK   COMMAND
2026-03-09 14:07:31  produção  allow    -            no end  -      tail -f log
2026-03-09 14:07:31  web       allow    dialog       0       1.25s  reboot‹\n›‹\x1b›[2J
2026-03-09 14:07:31  web       deny     -            252     -      rm x  # refused; ask
2026-03-09 14:07:31  produção  allow    -            124     30s    tail -f log
`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

func TestARowShowsAVerdictThatCameAfterTheStart(t *testing.T) {
	var out strings.Builder
	table := Table{Out: &out}
	for _, later := range []Record{
		{Event: Halted, Verdict: Ask, Request: "abc234"},
		{Event: Halted, Verdict: Deny},
		{Event: Revealed, Verdict: Allow, Request: "abc234", By: "terminal"},
		{Event: Revealed, Verdict: Allow, By: "cofre.download"},
	} {
		table.Add(Record{Event: Requested, Verdict: Allow, Command: "dump"})
		table.Add(later)
		table.Add(Record{Event: Ended, Outcome: &Outcome{}})
	}
	table.Flush()
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, strings.Join(strings.Fields(line)[3:], " "))
	}
	const want = `ask abc234 - 0 0s dump
deny - 0 0s dump
allow abc234 terminal 0 0s dump
allow abc234 terminal - - (a secret goes out unmasked)
allow - 0 0s dump
allow cofre.download - - (a secret goes out unmasked)`
	if strings.Join(got[1:], "\n") != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}
