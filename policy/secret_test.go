package policy

import (
	"strings"
	"testing"
)

func TestVariablesForSecrets(t *testing.T) {
	for names, want := range map[string][2]Verdict{ // under guarded, and under read-only
		"MYSQL_PWD PGPASSWORD REDISCLI_AUTH PW DB_PASS RESTIC_PASSWORD AWS_SECRET_ACCESS_KEY api_token": {Allow, Allow},
		"PGHOST MYSQL_HOST DATABASE_URL X": {Allow, Deny},
		"PATH path BASH_ENV ENV LD_PRELOAD LD_LIBRARY_PATH IFS PS4 SHELLOPTS NODE_OPTIONS PERL5OPT PYTHONSTARTUP " +
			"GIT_SSH_COMMAND SUDO_ASKPASS https_proxy PWD COFRE_JOB 1A A-B A;B": {Deny, Deny},
	} {
		for name := range strings.FieldsSeq(names) {
			intent := SetVariable{name}
			if got := [2]Verdict{Rules{Profile: Guarded}.Judge(intent).Verdict, Rules{Profile: ReadOnly}.Judge(intent).Verdict}; got != want {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}
