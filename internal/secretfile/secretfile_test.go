package secretfile_test

import (
	"strings"
	"testing"

	"cofre/internal/secretfile"
)

func TestIs(t *testing.T) {
	for files, want := range map[string]bool{
		".env /srv/a/.env.production wp-config.php .ssh/id_rsa ~/.pgpass tls.KEY .db_password .kube/config": true,
		".env.example id_rsa.pub config index.php fullchain.pem /etc/passwd keyboard":                       false,
	} {
		for file := range strings.FieldsSeq(files) {
			if secretfile.Is(file) != want {
				t.Errorf("%s: want %v", file, want)
			}
		}
	}
}
