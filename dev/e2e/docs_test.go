package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const repository = "../.."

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
func blocks(t testing.TB, name, language string) []string {
	return blocksIn(page(t, name), language)
}

func blocksIn(text, language string) (found []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		found = append(found, block[1])
	}
	return found
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, name := range pages(t) {
		text := page(t, name)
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
