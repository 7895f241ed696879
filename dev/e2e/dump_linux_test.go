package e2e

import "testing"

func TestPromise6WithheldOutputEmptiesNoFile(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.run(0, `printf '`+dotEnv+`' | cofre-ssh a "cat >conf; echo intact >f"`)
	for first, status := range map[string]int{`a "tar cz conf"`: 251, `reader "rm f"`: 252, `nosuch "cat conf"`: 253} {
		wantText(t, o.run(status, `set +o pipefail; cofre-ssh -n `+first+` | cofre-ssh b "cat >f"`), "before the pipe failed")
		o.wantRemote("f", "intact\n")
	}
	o.run(0, `{ cofre-ssh -n nosuch true || echo other; } | cofre-ssh b "cat >f"`)
	o.wantRemote("f", "other\n")
	o.run(0, `cofre-ssh -n a "cat /dev/null" | cofre-ssh b "cat >f"`)
	o.wantRemote("f", "")
}
