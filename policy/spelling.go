package policy

import (
	"path"
	"strings"

	"cofre/policy/shell"
)

// as returns the operation in which program stands for what is done to the file.
func (r ReadFile) as(doing, program string) operation {
	op := standIn(doing, program, r.Path, r.Sudo)
	for _, spelling := range spellings(r.Path, r.Home) {
		op.aliases = append(op.aliases, shell.Call{Words: []shell.Word{shell.Literal(program), shell.Literal(spelling)}})
	}
	return op
}

// spellings returns a file's absolute path and, if it is in the home, its paths from there, without and with ~.
func spellings(file, home string) []string {
	if home == "" {
		return nil
	}
	if !path.IsAbs(file) {
		file = path.Join(home, file)
	}
	file = path.Clean(file)
	if relative, inHome := strings.CutPrefix(file, strings.TrimSuffix(home, "/")+"/"); inHome {
		return []string{file, relative, "~/" + relative}
	}
	return []string{file}
}

// guardAliases applies the deny and ask patterns to the other spellings of the operation.
func (j *judge) guardAliases() {
	var in scope
	if j.asRoot {
		in.wrappers = []shell.Word{shell.Literal("sudo")}
	}
	for _, alias := range j.aliases {
		j.guard(Deny, j.Deny, alias, in)
		j.guard(Ask, j.Ask, alias, in)
	}
}
