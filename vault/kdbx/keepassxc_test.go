package kdbx

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	kp "github.com/tobischo/gokeepasslib/v3"

	"cofre/dev/testrig"
	"cofre/internal/secret"
	"cofre/vault"
)

// keepassxc returns a way to run keepassxc-cli, which is given the master
// password for every question.
func keepassxc(t *testing.T) func(args ...string) string {
	testrig.Need(t, "keepassxc-cli")
	// Without a fixed seed, custom data comes out in another order each time.
	env := append(testrig.NewHome(t).Env(), "LC_ALL=C.UTF-8", "QT_HASH_SEED=0")
	return func(args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "keepassxc-cli", args...)
		cmd.Env, cmd.Stdin, cmd.Stderr = env, strings.NewReader(strings.Repeat(masterText+"\n", 2)), &stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("keepassxc-cli %q: %v\n%s", args, err, &stderr)
		}
		return string(output)
	}
}

// richXML has KeePassXC pick the format: custom data on an entry takes KDBX 4,
// and a quality check 4.1.
func richXML(entryExtra string) string {
	return `<KeePassFile><Meta>
<CustomIcons><Icon><UUID>AQAAAAAAAAAAAAAAAAAAAA==</UUID><Data>iVBORw0KGgo=</Data></Icon></CustomIcons>
<CustomData><Item><Key>plugin</Key><Value>its data</Value></Item></CustomData>
</Meta><Root><Group><UUID>AgAAAAAAAAAAAAAAAAAAAA==</UUID><Name>Root</Name>
<Group><UUID>AwAAAAAAAAAAAAAAAAAAAA==</UUID><Name>cofre</Name><Notes>two
lines</Notes>
<Entry><UUID>BAAAAAAAAAAAAAAAAAAAAA==</UUID><CustomIconUUID>AQAAAAAAAAAAAAAAAAAAAA==</CustomIconUUID><Tags>a;b</Tags>
<String><Key>Title</Key><Value>web</Value></String>
<String><Key>URL</Key><Value>deploy@web.example</Value></String>
<String><Key>Password</Key><Value ProtectInMemory="True">pâss &lt;&amp;&gt; 🔑</Value></String>
<String><Key>Notes</Key><Value>  Protected="True"	tab </Value></String>
<String><Key>pin</Key><Value ProtectInMemory="True">1234</Value></String>
<AutoType><Enabled>True</Enabled><Association><Window>w</Window><KeystrokeSequence>{TAB}</KeystrokeSequence></Association></AutoType>
` + entryExtra + `</Entry></Group></Group>
<DeletedObjects><DeletedObject><UUID>BQAAAAAAAAAAAAAAAAAAAA==</UUID><DeletionTime>2020-01-02T03:04:05Z</DeletionTime></DeletedObject></DeletedObjects>
</Root></KeePassFile>`
}

func TestPromise6KeePassXCExportsTheSameAfterAdd(t *testing.T) {
	const customData = "<CustomData><Item><Key>k</Key><Value>v</Value></Item></CustomData>"
	for version, extra := range map[string]string{"3.1": "", "4.0": customData, "4.1": customData + "<QualityCheck>False</QualityCheck>"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			cli, source := keepassxc(t), scratch(t)
			cli("import", "-p", "-t", "100", keyFile(t, richXML(extra)), source.Path)
			cli("attachment-import", source.Path, "cofre/web", "id", keyFile(t, opensshKey))
			cli("attachment-import", source.Path, "cofre/web", "empty", keyFile(t, ""))
			cli("edit", "-u", "deploy", source.Path, "cofre/web")
			before := cli("export", source.Path)

			f := edit(t, source)
			if got := f.db.Header.Signature.String(); !strings.HasSuffix(got, version) || !strings.Contains(before, "</History>") {
				t.Fatalf("want a vault of version %s with history, got %s", version, got)
			}
			check(t, errors.Join(f.Add(newServer("added")), f.Save()))
			wantPassword(t, f.Catalog(), "web", "pâss <&> 🔑")

			after := cli("export", source.Path)
			title := strings.Index(after, "<Value>added</Value>")
			start, end := strings.LastIndex(after[:title], "\t\t\t\t<Entry>"), title+strings.Index(after[title:], "</Entry>\n")
			after = after[:start] + after[end+len("</Entry>\n"):]
			// KeePassXC stamps this item with the time at which it reads the file.
			stamp := regexp.MustCompile(`(?s)<Key>_LAST_MODIFIED</Key>.*?</Item>`)
			if before, after = stamp.ReplaceAllString(before, ""), stamp.ReplaceAllString(after, ""); after != before {
				t.Errorf("the export was:\n%s\nand is:\n%s", before, after)
			}
			if got := cli("attachment-export", "--stdout", source.Path, "cofre/web", "id"); got != opensshKey {
				t.Errorf("attachment = %q", got)
			}
		})
	}
}

func TestPromise6KeePassXCReadsANewVault(t *testing.T) {
	t.Parallel()
	cli, source := keepassxc(t), scratch(t)
	f, err := Create(source, master())
	check(t, err)
	web := newServer("web")
	web.Key, web.KeyName = secret.New(opensshKey), "id_ed25519"
	web.Attributes = []vault.Attribute{{Name: "cofre.description", Value: "a loja"}}
	check(t, errors.Join(f.Add(web), f.Add(newServer("old"))))
	check(t, errors.Join(f.Remove(lookup(t, f.Catalog(), "old").ID), f.Save()))

	if got := cli("show", "-a", "Password", "-a", "cofre.description", source.Path, "cofre/web"); got != "web password\na loja\n" {
		t.Errorf("password and description = %q", got)
	}
	if got := cli("attachment-export", "--stdout", source.Path, "cofre/web", "id_ed25519"); got != opensshKey {
		t.Errorf("attachment = %q", got)
	}
	cli("rm", source.Path, "Recycle Bin/old") // for good, if KeePassXC takes the group for its bin
	f = edit(t, source)
	if len(f.db.Content.Root.DeletedObjects) != 1 || credential(t, f.Catalog(), "web").Key.Reveal() != opensshKey {
		t.Error("after KeePassXC's save, want one deleted object and the key")
	}
}

func TestPromise6KeePassXCMergesAnEdit(t *testing.T) {
	t.Parallel()
	web, db := server("web", "old"), server("db", "")
	cli, source, other := keepassxc(t), write(t, spec{Entries: []entry{web, db}}), scratch(t)
	check(t, os.WriteFile(other.Path, read(t, source.Path), 0o600))
	f := edit(t, source)
	check(t, errors.Join(f.SetPassword(web.ID(), secret.New("new")), f.Remove(db.ID()), f.Save()))

	cli("merge", "--same-credentials", other.Path, source.Path)
	c := catalog(t, open(t, other))
	wantPassword(t, c, "web", "new")
	if e, err := c.Lookup("db"); err == nil {
		t.Errorf("the removed entry is still in %q", e.Group)
	}
}

func TestPromise6KeePassXCReadsChaCha20WithoutCompression(t *testing.T) {
	t.Parallel()
	v := oneServer()
	v.Adjust = func(db *kp.Database) { db.Header.FileHeaders.CompressionFlags = kp.NoCompressionFlag }
	cli, source := keepassxc(t), write(t, v)
	check(t, edit(t, source).Save())
	if got := cli("show", "-a", "Password", source.Path, "cofre/web"); got != canary+"\n" {
		t.Errorf("password = %q", got)
	}
	if document := decrypted(t, source).document(); !strings.HasSuffix(string(document), "</KeePassFile>") {
		t.Errorf("the XML ends in %q", document[len(document)-20:])
	}
}
