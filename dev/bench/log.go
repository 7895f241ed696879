package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"cofre/broker/audit"
	"cofre/dev/testrig"
)

// auditLog times `cofre log` on as much as is ever kept: ten full files, with a request every 10 s until now.
func auditLog(b *bench) []row {
	const (
		files, fileSize = 10, 16 << 20
		interval        = 10 * time.Second
	)
	cofre := testrig.Install(b.ctx, b.t)
	path := filepath.Join(cofre.Dir, ".local/state/cofre/audit.jsonl")
	b.check(os.MkdirAll(filepath.Dir(path), 0o700))
	request := func(at time.Time) []byte {
		id := audit.NewID()
		start, _ := json.Marshal(audit.Record{
			Time: at, Event: audit.Requested, ID: id, Caller: audit.Caller{PID: 4242, Program: "cofre-ssh", Parent: "bash"},
			Op: "run", Entry: "web", Address: "deploy@web.example:22", Command: "systemctl status nginx", Verdict: audit.Allow,
		})
		end, _ := json.Marshal(audit.Record{Time: at, Event: audit.Ended, ID: id, Entry: "web", Outcome: &audit.Outcome{Milliseconds: 48.5, Stdout: 900}})
		return fmt.Appendf(nil, "%s\n%s\n", start, end)
	}
	perFile := fileSize / len(request(time.Now()))
	at := time.Now().Add(-interval * time.Duration(files*perFile))
	for n := files - 1; n >= 0; n-- {
		var text []byte
		for range perFile {
			at = at.Add(interval)
			text = append(text, request(at)...)
		}
		name := path
		if n > 0 {
			name = fmt.Sprint(path, ".", n)
		}
		b.check(os.WriteFile(name, text, 0o600))
	}

	took := inTurn(7, func() time.Duration {
		var out bytes.Buffer
		cmd := cofre.Command("cofre", "log", "--since", "1h")
		cmd.Stdout = &out
		took := b.time(cmd)
		if lines := bytes.Count(out.Bytes(), []byte("\n")); lines < 300 || lines > 1+int(time.Hour/interval) {
			b.t.Fatalf("the last hour has %d lines", lines)
		}
		return took
	})[0]

	// The peak is read while the process lives, because a child's rusage counts its parent's memory too.
	var peak float64
	whole := cofre.Command("cofre", "log")
	lines := 0
	whole.Stdout = writerFunc(func(p []byte) {
		if lines += bytes.Count(p, []byte("\n")); lines < (files-1)*perFile {
			peak = b.megabytes(whole.Process.Pid, "VmHWM")
		}
	})
	b.time(whole)
	return []row{under("`cofre log --since 1h`, ten full files", took, 200*time.Millisecond), underMB("peak RSS of `cofre log` on all ten", peak, 40)}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
