package sandbox

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

func TestRecentFiles(t *testing.T) {
	dir := t.TempDir()
	want := []string{dir + "/plain.kdbx", dir + "/senhas, não.kdbx", dir + "/key"}
	for _, file := range want {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	key := fmt.Sprintf(`\0\0\0\n\0\0\x%x\x%x`, len(want[2])*2>>8, len(want[2])*2&0xff)
	for _, c := range want[2] {
		key += fmt.Sprintf(`\0\x%x`, c)
	}
	settings := fmt.Sprintf(`[General]
LastDir=%[1]s
LastDatabases=%[1]s/plain.kdbx, %[1]s/gone.kdbx, "%[1]s/senhas, n\xe3o.kdbx"
LastOpenedDatabases=@Invalid()
LastKeyFiles=@Variant(\0\0\0\x1c\0\0\0\x1%s)
`, dir, key)
	if got := recentFiles(settings); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
