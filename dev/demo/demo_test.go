package main

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	t.Cleanup(func() { t.Log(out.String()) })
	show(t.Context(), t, transcript{Writer: &out})
	for _, want := range []string{"$ cofre-lista\nservidor-x\n", "Filesystem", "'DB_PASSWORD', 'COFRE_MASKED_", "log in with COFRE_MASKED_", "HELLO FROM HERE",
		`["example.com"], "signed_in_with": "COFRE_MASKED_`, "locked"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the transcript lacks %q", want)
		}
	}
	wantTheREADMEsTranscript(t, out.String())
}

func wantTheREADMEsTranscript(t *testing.T, transcript string) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	tags := regexp.MustCompile(`_[0-9a-f]{12}`)
	rest := tags.ReplaceAllString(transcript, "")
	for line := range strings.Lines(tags.ReplaceAllString(regexp.MustCompile("(?s)```console\n(.*?)```").FindStringSubmatch(string(readme))[1], "")) {
		var found bool
		if _, rest, found = strings.Cut(rest, line); !found {
			t.Fatalf("the README has %q, which the demo does not print there", line)
		}
	}
}

func TestServerChecksThePasswordAndHonoursSignals(t *testing.T) {
	addr := startServer(t, testrig.Account{Name: "deploy", Password: "right"})
	dial := func(password string) (*ssh.Client, error) {
		return ssh.Dial("tcp", addr, &ssh.ClientConfig{
			User:            "deploy",
			Auth:            []ssh.AuthMethod{ssh.Password(password)},
			HostKeyCallback: ssh.InsecureIgnoreHostKey(),
		})
	}
	if _, err := dial("wrong"); err == nil {
		t.Error("a wrong password logged in")
	}
	client, err := dial("right")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(session.Start("sleep 60; true"), session.Signal(ssh.SIGTERM), session.Wait())
	if exit, ok := errors.AsType[*ssh.ExitError](err); !ok || exit.Signal() != "TERM" {
		t.Errorf("got %v, want an end by SIGTERM", err)
	}
}
