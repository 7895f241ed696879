package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cofre/internal/help"
)

const repository = "../.."

var update = flag.Bool("update", false, "rewrite the table of commands in docs/commands.md")

func page(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join(repository, name))
	must(t, err)
	return string(text)
}

func pages(t testing.TB) (names []string) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(repository, pattern))
		must(t, err)
		for _, path := range paths {
			names = append(names, strings.TrimPrefix(path, repository+"/"))
		}
	}
	return names
}

// blocks returns a page's fenced blocks in that language.
func blocks(t testing.TB, name, language string) (found []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page(t, name), -1) {
		found = append(found, block[1])
	}
	return found
}

// A helpEntry is what --help says of a program or of one of its commands.
type helpEntry struct {
	name, summary string
	help.Page
}

func readHelp(t *testing.T, summary string, words ...string) []helpEntry {
	text, err := help.Read(t.Context(), filepath.Join(bin, words[0]), words[1:]...)
	must(t, err)
	if summary == "" {
		summary = strings.TrimSuffix(text[0].Lines[0], ".")
	}
	entries := []helpEntry{{strings.Join(words, " "), summary, text}}
	for _, row := range text.Under(help.Commands).Rows() {
		if row.Term != "help" {
			entries = append(entries, readHelp(t, row.Text, append(slices.Clone(words), row.Term)...)...)
		}
	}
	return entries
}

func allHelp(t *testing.T) []helpEntry {
	return slices.Concat(readHelp(t, "", "cofre-lista"), readHelp(t, "", "cofre-ssh"), readHelp(t, "List the commands", "cofre"))
}

func TestTheReferenceIsTheHelp(t *testing.T) {
	t.Parallel()
	table := "| command | does | flags |\n|---|---|---|\n"
	var above string
	for _, entry := range allHelp(t) {
		var flags []string
		for _, f := range entry.Flags() {
			if f.Name != "help" {
				flags = append(flags, "`"+strings.TrimSpace(strings.TrimPrefix("-"+f.Short+", ", "-, ")+"--"+f.Name+" "+strings.ToUpper(f.Value))+"`")
			}
		}
		usage := strings.NewReplacer(" [flags]", "", "|", `\|`).Replace(entry.Under(help.Usage).Lines[0])
		listed := strings.Join(flags, " ")
		if listed == above && len(flags) > 2 {
			listed = "the same"
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", usage, entry.summary, listed)
		above = strings.Join(flags, " ")
	}
	const name = "docs/commands.md"
	written := page(t, name)
	current := regexp.MustCompile(`(?s)<!-- from --help -->\n.*<!-- end -->`).ReplaceAllLiteralString(written, "<!-- from --help -->\n"+table+"<!-- end -->")
	if *update {
		must(t, os.WriteFile(filepath.Join(repository, name), []byte(current), 0o644))
	} else if !strings.Contains(written, table) {
		t.Errorf("%s differs from --help; run this test with -update", name)
	}
}

func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	t.Parallel()
	entries := allHelp(t)
	for _, name := range pages(t) {
		text := page(t, name)
		for _, span := range regexp.MustCompile("`(cofre(?: [a-z]|-ssh|-lista)[^`]*)`").FindAllStringSubmatch(text, -1) {
			var named helpEntry
			for _, entry := range entries {
				if strings.HasPrefix(span[1]+" ", entry.name+" ") {
					named = entry
				}
			}
			if named.name == "cofre" {
				t.Errorf("%s: there is no command %s", name, span[0])
			}
			for _, used := range regexp.MustCompile(`[ \[]--([a-z-]+)`).FindAllStringSubmatch(span[1], -1) {
				if !slices.ContainsFunc(named.Flags(), func(f help.Flag) bool { return f.Name == used[1] }) {
					t.Errorf("%s: %s has no flag --%s", name, named.name, used[1])
				}
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`).FindAllStringSubmatch(text, -1) {
			target := text
			if link[1] != "" {
				target = page(t, filepath.Join(filepath.Dir(name), link[1]))
			}
			if heading := `(?im)^#+ ` + strings.ReplaceAll(link[2], "-", "[ -]") + "$"; link[2] != "" && !regexp.MustCompile(heading).MatchString(strings.ReplaceAll(target, "'", "")) {
				t.Errorf("%s: the link %s leads to no heading", name, link[0])
			}
		}
	}
}
