package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/internal/fault"
)

// read writes files into a new home, and describes the list in the first of them.
func read(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home) // for ssh's Include
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(home, namesAndTexts[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(namesAndTexts[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	list, err := Read(t.Context(), filepath.Join(home, namesAndTexts[0]), home)
	lines := []string{fmt.Sprint("error: ", fault.Message(err))}
	if err == nil {
		lines = nil
	}
	for _, server := range list.Servers {
		lines = append(lines, describe(server))
	}
	for _, line := range lines {
		if (err != nil || strings.Contains(line, " skipped: ")) && strings.Contains(line, "canary") {
			t.Errorf("a secret shows: %s", line)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), home, "HOME")
}

func describe(s Server) string {
	if s.Problem != nil {
		return fmt.Sprintf("%s skipped: %v", s.Title, fault.Message(s.Problem))
	}
	text := s.Title + " " + s.Address.String()
	if !s.Password.Empty() {
		text += " <" + s.Password.Reveal() + ">"
	}
	if len(s.KeyFiles) > 0 && !strings.HasSuffix(s.KeyFiles[0], "id_rsa") { // ssh's own defaults
		text += fmt.Sprint(" ", s.KeyFiles)
	}
	if s.Jump != nil {
		text += " through " + s.Jump.Title
	}
	return text
}

// expect lets a wanted line end in … for whatever follows.
func expect(t *testing.T, got string, want ...string) {
	t.Helper()
	lines := strings.Split(got, "\n")
	same := len(lines) == len(want)
	for i := 0; same && i < len(want); i++ {
		start, open := strings.CutSuffix(want[i], "…")
		same = lines[i] == want[i] || open && strings.HasPrefix(lines[i], start)
	}
	if !same {
		t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}
