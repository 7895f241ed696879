package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"cofre/dev/testrig"
)

// startRelease returns an unlocked cofre 0.1.0, with the far server in its vault. It needs the repository's history.
func (b *bench) startRelease() *testrig.Cofre {
	release := testrig.InstallRelease(b.ctx, b.t)
	release.Add(b.far.name, b.server.User, b.far.addr)
	release.StartDaemon()
	release.Unlock()
	return release
}

// maskTimer builds with the masker of either version. It prints its best time for a file.
const maskTimer = `package main

import ("fmt"; "io"; "os"; "slices"; "time"; "cofre/internal/secret"; %q)

func main() {
	text, _ := os.ReadFile(os.Args[1])
	var values []secret.Value
	for i := range 1000 {
		values = append(values, secret.New(fmt.Sprintf("%%x&Zq7", uint64(i+1)*0x9e3779b97f4a7c15)))
	}
	m, best := mask.Masker{Set: mask.NewSet(values, nil)}, time.Hour
	%s
	for range 5 {
		start, w := time.Now(), m.NewWriter(io.Discard)
		for packet := range slices.Chunk(text, 32<<10) {
			w.Write(packet)
		}
		w.Close()
		best = min(best, time.Since(start))
	}
	fmt.Print(best)
}
`

// maskingAgainstRelease times the masker of HEAD and that of the release in turn. It needs the repository's history.
func (b *bench) maskingAgainstRelease(logs []byte) row {
	file := b.write("logs", string(logs))
	timer := func(commit, pkg, setup string) trial {
		dir := filepath.Join(filepath.Dir(file), "masker-"+commit)
		b.check(os.MkdirAll(filepath.Join(dir, "timer"), 0o700))
		b.check(os.WriteFile(filepath.Join(dir, "timer", "main.go"), fmt.Appendf(nil, maskTimer, pkg, setup), 0o600))
		archive, err := exec.CommandContext(b.ctx, "git", "archive", commit).Output()
		b.check(err)
		build := exec.CommandContext(b.ctx, "sh", "-c", "tar x && go build -trimpath -o timer/timer ./timer")
		build.Dir, build.Stdin = dir, bytes.NewReader(archive)
		b.time(build)
		return func() time.Duration {
			var out strings.Builder
			run := exec.CommandContext(b.ctx, filepath.Join(dir, "timer", "timer"), file)
			run.Stdout = &out
			b.time(run)
			took, err := time.ParseDuration(out.String())
			b.check(err)
			return took
		}
	}
	took := inTurn(5, timer("HEAD", "cofre/mask", "m.Memory = new(mask.Memory)"), timer(testrig.Release, "cofre/policy/mask", ""))
	return race("masking 32 MB of logs", "cofre 0.1.0", took[0], took[1], milliseconds).atLeast(0.91)
}
