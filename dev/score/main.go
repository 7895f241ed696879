// Score measures the masking on labelled cases, and prints the share that is fully masked.
//
//	go run ./dev/score [-v] CASES.jsonl...
//
// Each line is {"id", "command", "files": {path: content}, "secrets": [value]}.
// The command runs under bash in a scratch home that holds the files, after its
// .bashrc if there is one. It is not confined, so score only cases that you trust.
// A case with no secrets is right if its output is unchanged.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"cofre/broker/gate"
	"cofre/mask"
	"cofre/policy"
)

const timeout = 10 * time.Second

type testCase struct {
	ID, Command string
	Files       map[string]string
	Secrets     []string
}

type tally struct {
	hidden, unchanged     int
	missed, changed, mute []string
}

func main() {
	verbose := flag.Bool("v", false, "print the masked output of each case that is not right")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() == 0 {
		log.Fatal("usage: score [-v] CASES.jsonl...")
	}
	var t tally
	for _, path := range flag.Args() {
		if err := t.file(path, *verbose); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
	if all := t.hidden + len(t.missed); all > 0 {
		fmt.Printf("fully masked: %d of %d (%.1f%%)\nmissed: %s\n", t.hidden, all, 100*float64(t.hidden)/float64(all), strings.Join(t.missed, " "))
	}
	if all := t.unchanged + len(t.changed); all > 0 {
		fmt.Printf("clean and unchanged: %d of %d\nchanged: %s\n", t.unchanged, all, strings.Join(t.changed, " "))
	}
	if len(t.mute) > 0 {
		fmt.Printf("not counted, as the command printed none of its secrets: %s\n", strings.Join(t.mute, " "))
	}
}

func (t *tally) file(path string, verbose bool) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	set := mask.NewSet(nil, nil)
	for decoder := json.NewDecoder(bytes.NewReader(content)); decoder.More(); {
		var c testCase
		if err := decoder.Decode(&c); err != nil {
			return err
		}
		raw, masked, err := c.run(set)
		if err != nil {
			return fmt.Errorf("%s: %w", c.ID, err)
		}
		if !t.count(c, raw, masked) && verbose {
			fmt.Printf("--- %s: %s\n%s\n", c.ID, c.Command, masked)
		}
	}
	return nil
}

// count reports whether the case came out right.
func (t *tally) count(c testCase, raw, masked string) bool {
	switch {
	case len(c.Secrets) == 0 && raw == masked:
		t.unchanged++
		return true
	case len(c.Secrets) == 0:
		t.changed = append(t.changed, c.ID)
	case !c.showsIn(raw):
		t.mute = append(t.mute, c.ID)
	case c.showsIn(masked):
		t.missed = append(t.missed, c.ID)
	default:
		t.hidden++
		return true
	}
	return false
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")

func (c testCase) showsIn(output string) bool {
	output += "\n" + colour.ReplaceAllString(output, "")
	return slices.ContainsFunc(c.Secrets, func(secret string) bool { return strings.Contains(output, secret) })
}

// run returns the case's stdout and stderr, as they are and masked.
func (c testCase) run(set *mask.Set) (raw, masked string, err error) {
	home, err := os.MkdirTemp("", "cofre-score")
	if err != nil {
		return "", "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	for name, content := range c.Files {
		if !filepath.IsLocal(name) {
			return "", "", fmt.Errorf("%s is outside the home", name)
		}
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
			return "", "", err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	bash := exec.CommandContext(ctx, "bash", "--norc", "-c", "[ ! -f .bashrc ] || . ./.bashrc\n"+c.Command)
	bash.Dir, bash.Stdout, bash.Stderr, bash.WaitDelay = home, &stdout, &stderr, time.Second
	bash.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	if err := bash.Run(); bash.ProcessState == nil {
		return "", "", err
	}
	raw = stdout.String() + stderr.String()

	var out strings.Builder
	exposure, memory := policy.ExposureOf(c.Command), new(mask.Memory)
	through := func(hint mask.Hint, from io.Reader) error {
		w := mask.Masker{Set: set, Hint: hint, Memory: memory}.NewWriter(&out)
		_, err := io.Copy(w, from)
		return errors.Join(err, w.Close())
	}
	err = errors.Join(through(gate.HintOf(exposure), &stdout), through(gate.StderrHintOf(exposure), &stderr))
	return raw, out.String(), err
}
