package e2e

import (
	"testing"

	"cofre/dev/testrig"
)

const overwritesEnv = `www/.env" overwrites a file that holds secrets`

// newDeployer has a folder site whose .env differs from that in the server's www.
func newDeployer(t *testing.T) *operator {
	o := newDeveloper(t)
	o.run(0, `rm -r site/.git site/bin/app; cofre cp -r site/. a:www; echo DEBUG=1 >site/.env; echo new >site/index.html`)
	return o
}

// asksFirst runs an upload that must wait for the owner, and leave www as it was.
func (o *operator) asksFirst(line, why string) string {
	o.t.Helper()
	said := o.fails(line, why)
	wantText(o.t, said, "cofre approve")
	o.wantRemote("www/.env", dotEnv)
	o.run(0, `test ! -e $REMOTE/www/index.html`)
	return said
}

func TestRsyncAsksBeforeItReplacesASecretFile(t *testing.T) {
	o := newDeployer(t)
	for _, line := range []string{
		`rsync -a site/ a:www`, `rsync -r site/ a:~/www/`, `rsync site/.env a:www`, `rsync site/index.html a:www/.env`,
		`mkdir -p up/www; cp site/.env up/www; rsync -aR up/./www/.env a:`, `echo .env | rsync --files-from=- site a:www`,
		`rsync -a --rsync-path='cd www && rsync' site/ a:`, `ln -s index.html up/.env; rsync -l up/.env a:www`, `mkdir -p venv/.env; rsync -a venv/ a:www`,
	} {
		wantText(t, o.asksFirst(line, overwritesEnv), "--exclude")
	}
	o.asksFirst(`rsync -a --protocol=27 site/ a:www`, "version 27")
	o.asksFirst(`rsync -a --iconv=utf8,latin1 site/ a:www`, "an option that cofre does not know")
	// The owner was told only about the compression.
	for line, why := range map[string]string{`rsync -az site/ a:www`: overwritesEnv, `rsync -az --iconv=utf8,latin1 site/ a:www`: "does not know"} {
		o.approve(o.asksFirst(line, "leave out -z"))
		wantText(t, o.asksFirst(line, why), "no file was written")
	}

	o.run(0, `rsync -an site/ a:www; rsync -r up/.env a:www; rsync -a --ignore-existing site/ a:www; rsync -a --exclude .env site/ a:www`)
	o.wantRemote("www/.env", dotEnv)
	o.run(0, `rsync site/.env a:new.env; rsync -a site/ a:first; echo more >>site/index.html; rsync -a site/ a:first; diff -r site $REMOTE/first; rsync -a venv/ a:venv; rsync -r venv/ a:venv`)
	o.fails(`rsync -ac site/ a:first`, "cofre approve") // the same size and time prove nothing here
	o.approved(`rsync -a site/ a:www`)
	o.run(0, `diff -r site $REMOTE/www`)
}

func TestTarAsksBeforeItReplacesASecretFile(t *testing.T) {
	o := newDeployer(t)
	o.run(0, `tar czf site.tgz -C site .`)
	for _, line := range []string{
		`tar c -C site . | cofre-ssh a "tar x -C www"`, `cofre-ssh a "cd www && tar xz" <site.tgz`, `cofre-ssh a "gunzip | tar xf - -C ~/www" <site.tgz`,
		`tar cz site | cofre-ssh a "tar -xzf - --strip-components=1 --directory www"`, `cofre-ssh a "tar xzC www ./.env" <site.tgz`,
		`cofre-ssh a "sh -c 'cd www; tar xz --no-xattrs'" <site.tgz`, `cofre-ssh a 'tar xz -C "$(pwd)"/www' <site.tgz`,
		`tar cz site | cofre-ssh a "tar xz --strip 1 -C www"`, `cofre-ssh a "if [ -d www ]; then gunzip | tar x -C www; fi" <site.tgz`,
	} {
		said := o.asksFirst(line, overwritesEnv)
		wantText(t, said, "--exclude")
		wantText(t, said, "nothing ran")
	}
	for _, flags := range []string{`--strip-components=$((1)) -C www`, `--dir=www`, `--one-top-level=www`} {
		o.asksFirst(`cofre-ssh a 'tar xz `+flags+`' <site.tgz`, `.env" overwrites`) // cofre cannot look for the file
	}
	o.asksFirst(`cofre-ssh a "tar xz --transform s,^,www/," <site.tgz`, "--transform renames")
	o.asksFirst(`head -c -9 site.tgz | cofre-ssh a "tar xz -C other"`, "cannot read the whole archive")
	o.asksFirst(`tar c --format=v7 -C site . | cofre-ssh a "tar x -C www"`, "cannot read the whole archive")
	const decrypts = `cofre-ssh a "openssl enc -d -aes-256-cbc -pbkdf2 -k word | tar xz -C www"`
	o.run(0, `openssl enc -aes-256-cbc -pbkdf2 -k word <site.tgz >encrypted`)
	wantText(t, o.asksFirst(`{ sleep 0.5; cat encrypted; } | `+decrypts, "cannot read the whole archive"), "nothing ran")
	// The archive may come from elsewhere, whatever is on stdin.
	o.run(0, `cofre cp site.tgz a:; echo 'cat site.tgz' | install /dev/stdin $REMOTE/fetch; mkfifo silent
		cofre-ssh a "mkdir own; ./fetch | tar xz -C own" <>silent; diff -r site $REMOTE/own; echo word | cofre-ssh a "./fetch | tar xz -C own"
		{ sleep 0.5; cat site.tgz; } | cofre-ssh a "if mkdir late; then gunzip | tar x -C late; fi"; diff -r site $REMOTE/late
		tar cz site | cofre-ssh a "mkdir short && tar xz --strip=1 --no-xattrs -C short"`)

	o.run(0, `cofre-ssh a "mkdir first && tar xz -C first" <site.tgz; tar c -b 200 --format=pax site/index.html | cofre-ssh a "tar x"; diff -r site $REMOTE/first
		cofre-ssh a "cd www && tar xz ./index.html" <site.tgz; cofre-ssh a "cd www && tar xz --skip-old-files" <site.tgz; cofre-ssh a "cd www && tar tz" <site.tgz
		tar c --exclude .env -C site . | cofre-ssh a "tar x -C www"; tar c site.tgz | cofre-ssh a "tar x -C www"; rm $REMOTE/www/site.tgz`)
	o.wantRemote("www/.env", dotEnv)
	o.approved(`cofre-ssh a "cd www && tar xz" <site.tgz`)
	o.run(0, `diff -r site $REMOTE/www`)
}

func TestScpAndSftpAskBeforeTheyReplaceASecretFile(t *testing.T) {
	o := newDeployer(t)
	wantText(t, o.asksFirst(`scp -S cofre-ssh site/.env free:www`, overwritesEnv), "--exclude")
	// The rig's home is in a temporary folder, where no file counts as precious but those that let people in.
	o.run(0, `scp -S cofre-ssh site/.env free:www/authorized_keys; scp -S cofre-ssh -r site free:first; diff -r site $REMOTE/first`)
	for _, batch := range []string{`put site/index.html www/authorized_keys`, `rm www/authorized_keys`, `rename first/index.html www/authorized_keys`} {
		o.fails(`echo `+batch+` | sftp -S cofre-ssh -b - free`, "cofre approve")
		o.run(0, `cmp site/.env $REMOTE/www/authorized_keys`)
	}
	o.run(0, `scp -S cofre-ssh free:www/.env got; scp -S cofre-ssh site/index.html free:first`)
	o.approved(`scp -S cofre-ssh site/.env free:www`)
	o.run(0, `cmp site/.env $REMOTE/www/.env`)

	// So many writes cannot all be held before the first is sent.
	o.run(0, `head -c 33000 /dev/zero >long`)
	o.fails(`scp -X buffer=1 -S cofre-ssh long free:first/index.html`, "too large to be checked")
	o.run(0, `cmp site/index.html $REMOTE/first/index.html; echo COFRE_MASKED_0123456789ab >masked`)
	o.fails(`scp -S cofre-ssh masked free:`, "holds a mask")
	o.run(0, `test ! -e $REMOTE/masked`)
}

func TestSftpIsGuardedWhenItNamesItsServer(t *testing.T) {
	o := newDeployer(t)
	const sftp = ` | sftp -S cofre-ssh -s /usr/lib/openssh/sftp-server -b - free`
	o.run(0, `echo COFRE_MASKED_0123456789ab >masked; echo put site/index.html page`+sftp)
	o.fails(`echo put masked page`+sftp, "holds a mask")
	o.run(0, `cmp site/index.html $REMOTE/page; echo put site/index.html authorized_keys`+sftp)
	o.approved(`echo put site/.env authorized_keys` + sftp)
}

func TestAnUploadAsksEachQuestionOnce(t *testing.T) {
	o := newDeployer(t)
	o.run(0, `for name in a b c; do mkdir -p many/$name; echo old >many/$name/authorized_keys; done; cofre cp -r many a:
		for file in many/*/authorized_keys; do echo new >$file; done`)
	for line, questions := range map[string]int{`scp -S cofre-ssh -r many a:`: 4, `rsync -az site/ a:www`: 2} {
		for range questions {
			o.approve(o.fails(line, "cofre approve"))
		}
		o.run(0, line)
		o.fails(line, "cofre approve") // the approvals are used up
	}
	o.run(0, `diff -r many $REMOTE/many; diff -r site $REMOTE/www`)
}

func TestEachAsksOnceBeforeTarRunsAnywhere(t *testing.T) {
	t.Parallel()
	other := testrig.StartSSHD(t)
	o := newOperator(t, login("other", other, other.User))
	const each = `cofre-ssh --each a --each other "tar xz" `
	o.run(0, `mkdir site; echo page >site/index.html; tar cz -C site . | `+each+`; echo old | install -m 666 /dev/stdin $REMOTE/.env; echo new >site/.env; tar czf site.tgz -C site .`)
	for _, line := range []string{each + `<site.tgz`, `tar c --format=v7 -C site . | gzip | ` + each} {
		o.run(0, `rm -f `+other.User.Home+`/.env`)
		said := o.fails(line, "nothing ran")
		o.run(0, `test ! -e `+other.User.Home+`/.env`)
		o.approve(said)
		o.run(0, line+`; cmp site/.env $REMOTE/.env; cmp site/.env `+other.User.Home+`/.env`)
	}
}

func TestAnUploadStartsAForcedCommandOnce(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "rsync")
	forced := testrig.StartSSHD(t, `ForceCommand echo started >>starts; eval "$SSH_ORIGINAL_COMMAND"`)
	fixed := testrig.StartSSHD(t, `ForceCommand rsync --server -logDtpre.iLsfxCIvu . www`)
	o := newOperator(t, login("forced", forced, forced.User), login("fixed", fixed, fixed.User))
	o.run(0, `mkdir site; echo page >site/index.html; rsync -a site/ forced:www; echo DEBUG=1 >site/.env`)
	o.fails(`tar c -C site . | cofre-ssh forced "tar x -C www"`, overwritesEnv) // cofre cannot look, so it assumes that the file exists
	o.approved(`rsync -a site/ forced:www`)
	o.run(0, `cd `+forced.User.Home+`; cmp ~/site/.env www/.env; test $(wc -l <starts) = 3`)
	o.approve(o.fails(`rsync -a site/ fixed:www`, "sends its list of files in parts"))
	o.run(0, `test ! -e `+fixed.User.Home+`/www; rsync -a site/ fixed:www; diff -r site `+fixed.User.Home+`/www`)
}

func TestAnUploadAssumesAFileBehindAClosedFolder(t *testing.T) {
	o := newDeployer(t)
	o.run(0, `mkdir -m 0 $REMOTE/closed`)
	o.fails(`rsync -a site/ a:closed/www`, overwritesEnv)
	o.run(0, `mkdir -p "odd/a
b/it's \$x"; cp site/.env odd/a*/it*; rsync -a odd/ a:-odd; echo more | tee -a odd/a*/it*/.env`)
	o.fails(`rsync -a odd/ a:-odd`, "overwrites a file that holds secrets")
}

func TestAnUploadAsRootAsksOnlyTheSecondTime(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "rsync", "sftp")
	server := testrig.StartSSHD(t)
	server.Sudoers("deploy ALL=(ALL) ALL")
	admin := login("admin", server, server.User)
	admin.Attributes = map[string]string{"cofre.sudo": "yes", "cofre.download": "yes"}
	o := newOperator(t, admin)
	o.run(0, `mkdir www; cofre-ssh -n --sudo admin mkdir -m 700 closed`)
	for _, line := range []string{`rsync -a --rsync-path='sudo rsync' www admin:`, `tar c www | cofre-ssh --sudo admin "tar x -C closed"`} {
		o.run(0, `echo A=1 >>www/.env; `+line+`; echo A=1 >>www/.env`)
		o.fails(line, overwritesEnv)
	}
	const put = `echo put www/.env closed/authorized_keys | sftp -S cofre-ssh -s 'sudo /usr/lib/openssh/sftp-server' -b - admin`
	o.run(0, put)
	o.approved(put)
}

func TestANewFileMayMentionMasks(t *testing.T) {
	o := newDeployer(t)
	o.run(0, `echo 'Never commit COFRE_MASKED_ values.' >notes; cofre cp notes a:; cmp notes $REMOTE/notes`)
	o.fails(`echo 'A=COFRE_MASKED_0123456789ab' >masked; cofre cp masked a:`, "it holds masks")
}
