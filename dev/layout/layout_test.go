// Package layout holds the direction of the imports, as docs/architecture.md describes it.
package layout

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers has the top folders. Each may import only its own layer and those below.
var layers = [][]string{
	{"internal", "plugin"},
	{"vault", "policy", "mask", "sshexec", "httpexec", "systemd"},
	{"broker"},
	{"owner", "agent"},
	{"cmd"},
	{"dev"},
}

// forbidden lists what some packages may not link, even by way of another.
var forbidden = map[string][]string{
	"broker/gate":     {"sshexec", "httpexec", "broker/wire", "broker/action", "broker/dial", "vault/kdbx", "vault/secretservice"},
	"vault":           {"sshexec", "httpexec"},
	"sshexec":         {"vault", "policy"},
	"policy":          {"sshexec", "httpexec", "vault", "mask"},
	"mask":            {"sshexec", "httpexec", "vault", "policy"},
	"cmd/cofre-ssh":   {"sshexec", "httpexec", "vault", "policy", "broker/gate"},
	"cmd/cofre-lista": {"sshexec", "httpexec", "vault", "policy", "broker/gate"},
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func layerOf(t *testing.T, pkg string) int {
	layer := slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return within(pkg, folder) })
	})
	if layer < 0 {
		t.Fatalf("%s is in no layer", pkg)
	}
	return layer
}

// linked returns, for each package, the project's packages that it links.
func linked(t *testing.T) map[string][]string {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "cofre/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	all := make(map[string][]string)
	for line := range strings.Lines(string(out)) {
		var own []string
		for pkg := range strings.FieldsSeq(line) {
			if name, ok := strings.CutPrefix(pkg, "cofre/"); ok {
				own = append(own, name)
			}
		}
		all[own[0]] = own[1:]
	}
	return all
}

func TestThinClientsStayThin(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", "cofre/cmd/cofre-ssh", "cofre/cmd/cofre-lista").Output()
	if found := regexp.MustCompile(`gokeepasslib|godbus|x/crypto/ssh|cobra|net/http|regexp`).Find(deps); err != nil || found != nil {
		t.Errorf("they link %s: %v", found, err)
	}
}

func TestImportsRunOneWay(t *testing.T) {
	all := linked(t)
	for pkg, deps := range all {
		for _, dep := range deps {
			if layerOf(t, dep) > layerOf(t, pkg) || slices.ContainsFunc(forbidden[pkg], func(folder string) bool { return within(dep, folder) }) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
	for pkg := range forbidden {
		if all[pkg] == nil {
			t.Errorf("there is no package %s", pkg)
		}
	}
}

func TestOnlyOnePackagePicksTheVault(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "cofre/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		pkg, imports, _ := strings.Cut(strings.TrimPrefix(line, "cofre/"), " ")
		if backEnd := regexp.MustCompile(`cofre/vault/(kdbx|secretservice)\s`).FindString(imports); backEnd != "" &&
			pkg != "vault/backend" && !within(pkg, "vault/kdbx") && !within(pkg, "dev") {
			t.Errorf("%s imports %s", pkg, backEnd)
		}
	}
}
