package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

// newDeveloper has a folder site, which is also a git repository.
func newDeveloper(t *testing.T) *operator {
	t.Parallel()
	testrig.Need(t, "rsync", "git", "scp", "sftp")
	o := newOperator(t)
	o.run(0, `git config --global user.name dev; git config --global user.email dev@example.com; git config --global init.defaultBranch main
		mkdir -p site/bin; printf '`+dotEnv+`' >site/.env; head -c 700000 /dev/urandom >site/bin/app; printf 'no newline' >'site/a page'
		git init -q site; git -C site add .; git -C site commit -qm first`)
	return o
}

// approved runs a line that must wait for the owner, and runs it again with their approval.
func (o *operator) approved(line string) {
	o.t.Helper()
	o.approve(o.fails(line, "cofre approve"))
	o.run(0, line)
}

func TestRsync(t *testing.T) {
	o := newDeveloper(t)
	o.run(0, `rsync -a site/ a:www; diff -r site $REMOTE/www`)
	o.approved(`rsync -a a:www/ down`)
	o.run(0, `diff -r site down; rsync -az reader:www/ packed; diff -r site packed`)

	o.run(0, `rm 'site/a page'`)
	o.approved(`rsync -a --delete site/ a:www`)
	o.run(0, `diff -r site $REMOTE/www; seq 50000 >site/new`)
	o.approved(`rsync -az site/ a:www`)
	o.run(0, `diff -r site $REMOTE/www`)

	o.fails(`rsync -a site/ reader:other`, "refused on reader")
	o.run(0, `test ! -e $REMOTE/other`)
	o.approved(`rsync -a site/ asker:other`)
	wantText(t, o.run(0, `cofre log`), "rsync --server --sender")
}

func TestGit(t *testing.T) {
	o := newDeveloper(t)
	o.run(0, `cofre-ssh -n a git init -q --bare -b main r.git; git -C site push -q a:r.git main`)
	o.approved(`git clone -q a:r.git clone`)
	o.run(0, `diff -r -x .git site clone; git -C site commit -q --allow-empty -m second`)
	o.fails(`git -C site push -q reader:r.git main`, "refused on reader")
	o.approved(`git -C site push -q asker:r.git main`)
	o.run(0, `git -C clone fetch -q reader:r.git main; test $(git -C clone rev-parse FETCH_HEAD) = $(git -C site rev-parse HEAD)`)
	log := o.run(0, `cofre log`)
	wantText(t, log, "git-upload-pack")
	wantText(t, log, "git-receive-pack")
}

func TestAPushThatDeletesARefWaits(t *testing.T) {
	o := newDeveloper(t)
	for _, hash := range []string{"sha1", "sha256"} {
		git, refs := "git -C "+hash+" ", `git --git-dir $REMOTE/`+hash+` -c safe.directory='*' for-each-ref`
		commit := git + `commit -q --allow-empty -m next; `
		o.run(0, `git init -q --object-format=`+hash+` `+hash+`; `+git+`remote add origin a:`+hash+`; cofre-ssh -n a git init -q --bare --object-format=`+hash+` `+hash+`
			`+commit+git+`tag -am one v1; `+git+`push -q origin main main:one main:two main:three v1; `+commit+git+`push -q origin main; `+git+`push -q origin main`)
		for _, c := range []struct{ push, ref string }{
			{"--delete one", "refs/heads/one"}, {":v1", "refs/tags/v1"}, {"main :two", "refs/heads/two"}, {"--mirror", "refs/heads/three"},
		} {
			before, push := o.run(0, commit+refs), git+"push -q origin "+c.push
			said := o.fails(push, `the push deletes "`+c.ref+`"`)
			if after := o.run(0, refs); after != before {
				t.Fatalf("%s changed the refs from\n%s to\n%s", push, before, after)
			}
			o.approve(said)
			if after := o.run(0, push+"; "+refs); strings.Contains(after, c.ref) {
				t.Errorf("%s left %s", push, c.ref)
			}
		}
	}
}

func TestScpAndSftp(t *testing.T) {
	o := newDeveloper(t)
	o.approved(`scp -S cofre-ssh -rp site a:www`)
	o.run(0, `diff -r site $REMOTE/www; scp -S cofre-ssh -r free:www down; diff -r site down`)
	o.run(0, `scp -O -S cofre-ssh -r reader:www old; diff -r site old`)
	o.approved(`scp -O -S cofre-ssh site/bin/app a:app`)
	o.run(0, `cmp site/bin/app $REMOTE/app`)

	// A shorter file and an empty one replace a longer one, and an upload can be resumed.
	o.run(0, `: >empty; head -c 300000 site/bin/app >half
		printf '%s\n' 'put half app' 'get app got' 'reput site/bin/app app' 'put -f empty www/.env' '-put half no/such' 'ls' | sftp -S cofre-ssh -b - free
		cmp half got; cmp site/bin/app $REMOTE/app; cmp empty $REMOTE/www/.env`)
	// So many writes are sent on in two parts.
	o.run(0, `scp -X buffer=8 -S cofre-ssh half free:parts; cmp half $REMOTE/parts`)
	o.fails(`scp -S cofre-ssh half free:/dev/full`, "could not write")

	o.fails(`scp -S cofre-ssh half reader:other`, "refused on reader")
	o.fails(`echo put half other | sftp -S cofre-ssh -b - reader`, "refused on reader")
	o.run(0, `test ! -e $REMOTE/other`)
	o.approved(`echo put half other | sftp -S cofre-ssh -b - asker`)
	wantText(t, o.run(0, `cofre log`), "an SFTP session")
}

func TestPromise6StockToolsLoseNoFileToAMask(t *testing.T) {
	o := newDeveloper(t)
	o.run(0, `rsync site/.env a:env; cofre cp --masked a:env small; { seq 200000; cat small; } >large; gzip -k large`)
	// This mask lies across the end of a block of rsync's, or of a write of sftp's.
	for name, before := range map[string]int{"split": 32768, "split2": 261120} {
		text := strings.Repeat("\n", before-10) + "COFRE_MASKED_0123456789ab\n"
		must(t, os.WriteFile(filepath.Join(o.paths.Home, name), []byte(text), 0o600))
	}
	for upload, files := range map[string]string{
		`rsync $f free:env`:                                      "small large split",
		`scp -S cofre-ssh $f free:env`:                           "small large split2",
		`echo put $f env | sftp -S cofre-ssh -b - free`:          "small large large.gz split2",
		`echo put $f env | sftp -B 32768 -S cofre-ssh -b - free`: "split",
	} {
		for file := range strings.FieldsSeq(files) {
			o.fails("f="+file+"; "+upload, "holds a mask")
			o.wantRemote("env", dotEnv)
		}
	}
	// These would spoil the old file before a late mask shows.
	for _, upload := range []string{`rsync --inplace`, `rsync -P`, `rsync --append`, `scp -O -S cofre-ssh`} {
		o.fails(upload+" large free:env", "cofre approve")
		o.wantRemote("env", dotEnv)
	}
}

func TestWhatCofreCannotCarryFailsAtOnce(t *testing.T) {
	o := newDeveloper(t)
	for line, why := range map[string]string{
		`rsync -a site/ deploy@a:www`:                      "cofre: -l is not taken: the vault alone decides",
		`rsync -e cofre-ssh site/ a::module`:               "not a module",
		`git clone ssh://a:2222/r.git`:                     "give only the entry's name",
		`scp -S cofre-ssh -P 2222 site/.env a:`:            "cofre: ",
		`scp -S cofre-ssh -J b site/.env a:`:               "cofre: ",
		`sftp -S cofre-ssh -oProxyCommand=true a`:          "ssh's options are not taken",
		`cofre-ssh a borg serve`:                           "cofre cp or rsync",
		`rsync -a site/ missing:www`:                       "missing",
		`rsync --rsync-path=no-such-program site/.env a:.`: "not found",
	} {
		o.fails(line, why)
	}
}

func TestPromise2ALockEndsStockTools(t *testing.T) {
	o := newDeveloper(t)
	o.run(0, `rsync -a site/ a:www; cofre-ssh -n a 'git init -q --bare r.git; cd r.git/hooks; printf "#!/bin/sh\nsleep 4711" >pre-receive; chmod +x pre-receive'`)
	var ended []func()
	for _, line := range []string{
		`rsync --bwlimit=1 site/bin/app free:slow`, `git -C site push free:r.git main`,
		`scp -l 800 -S cofre-ssh free:www/bin/app one`, `echo get www/bin/app two | sftp -l 800 -S cofre-ssh -b - free`,
	} {
		var said bytes.Buffer
		cmd := o.command("/bin/sh", "-c", line)
		cmd.Stderr = &said
		must(t, cmd.Start())
		ended = append(ended, func() {
			if cmd.Wait() == nil {
				t.Errorf("%s succeeded", line)
			}
			wantText(t, said.String(), "locked")
		})
	}
	testrig.Eventually(t, "all of them are at work", func() bool {
		_, one := os.Stat(filepath.Join(o.paths.Home, "one"))
		_, two := os.Stat(filepath.Join(o.paths.Home, "two"))
		return one == nil && two == nil && o.server.Running("rsync --server") && o.server.Running("sleep 4711")
	})
	o.run(0, `cofre lock`)
	for _, wait := range ended {
		wait()
	}
	testrig.Eventually(t, "they end on the server", func() bool {
		return !o.server.Running("rsync --server") && !o.server.Running("sleep 4711") && !o.server.Running("internal-sftp")
	})
}

func TestPromise6APushWithAMaskWaits(t *testing.T) {
	o := newDeveloper(t)
	for _, hash := range []string{"sha1", "sha256"} {
		repo := "cd " + hash + "; "
		o.run(0, `git init -q --object-format=`+hash+` `+hash+`; `+repo+`git remote add origin a:`+hash+`
			cofre-ssh -n a "git init -q --bare --object-format=`+hash+` `+hash+` && git -C `+hash+` config receive.advertisePushOptions true"
			for i in 1 2 3; do seq $i 3000 >list; git add .; git commit -qm $i; done; git push -q -o option origin main main:spare
			sed -i "s/^999$/IS_MASKED_OUT COFRE_MASKED_…/; s/^2500$/$(printf old-ab | base64)/" list; git commit -qam 'COFRE_MASKED_0123456789ab is only quoted'; git push -q origin main; git push -q origin main:same`)
		// A delta inserts 127 bytes at a time, so the second mask is cut in two.
		// It copies the characters that the last two have in common with the values that they replace.
		for _, edit := range []string{
			`echo COFRE_MASKED_0123456789ab >.env`, `{ printf %0120d 0; echo COFRE_MASKED_0123456789ac; } >>list`,
			`sed -i s/^1999$/COFRE_MASKED_abcdef012999/ list`, `sed -i "s/^b2xkLWFi/$(printf x:COFRE_MASKED_0123456789ab | base64)/" list`,
		} {
			o.run(0, repo+edit+`; git add .; git commit -qm masked`)
			said := o.run(0, repo+`! git push -q origin main; test $(cat $REMOTE/`+hash+`/refs/heads/main) = $(git rev-parse HEAD~)`)
			wantText(t, said, "a file in the push holds a mask")
			wantText(t, said, "no file was written")
			o.approve(said)
			o.run(0, repo+`git push -q origin main`)
		}
	}
}

// rsync does this with many files: it takes no more output until it has written its input.
func TestInputFlowsWhileNobodyTakesTheOutput(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.run(0, `{ until test -e $REMOTE/started; do sleep 0.05; done; sleep 0.3; seq 600000; touch sent; } |
		cofre-ssh a 'seq 200000 >&2 & touch started; wc -l; wait' 2> >(timeout 20 sh -c 'until test -e sent; do sleep 0.05; done; exec cat >output')`)
}
