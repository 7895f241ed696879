package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"cofre/policy/internal/wildcard"
	"cofre/policy/shell"
)

// harm describes a use of some programs that is hard to undo, though no word of it says so.
// Unlike a row it only has to recognise the usual spellings.
type harm struct {
	names  list
	words  list   // each must be among the arguments
	except string // a|b, of which none may be
	when   func(args []shell.Word) bool
	does   string
	finds  func(c shell.Call) string // in place of when and does
}

var harmful = index(func(h *harm) list { return h.names }, fileHarms, gitHarms, dataHarms, systemHarms)

// DamageOf says what a call with that effect would lose, or nothing if the call is not hard to undo.
// The text ends a sentence about the call, as "wipes a disk" does.
func DamageOf(c shell.Call, e Effect) string {
	name, _ := Name(c.Words[0])
	switch name = Unversioned(name); {
	case e.Doubt == "" || e.Damage != "":
		return e.Damage
	case e.launches > 0:
		c.Words = c.Words[:e.launches]
	case e.Wraps(): // what it runs is examined in turn
		return knownHarm(name, c)
	}
	if strings.HasPrefix(name, "mkfs.") {
		name = "mkfs"
	}
	if rehearses(c.Words[1:]) {
		return ""
	}
	if found := knownHarm(name, c); found != "" || takesData[name] {
		return found
	}
	return cmp.Or(codeDamage(name, c), damageByWords(name, c), overwritesOutput(c))
}

// overwritesOutput is for the flag with which most programs name the file that they write.
func overwritesOutput(c shell.Call) string {
	for i, w := range c.Words[1:] {
		if before := c.Words[i]; (before.Is("-o") || before.Is("--output")) && !strings.Contains(w.Text, "=") && strings.Contains(w.Text, "/") {
			return Overwriting(w.Text, false)
		}
	}
	return ""
}

// rehearses reports whether a call only shows what it would do. With --force, Doctrine also runs the SQL that it dumps.
func rehearses(args []shell.Word) bool {
	return among(args, "--dump-sql") && !among(args, "--force|-f") || slices.ContainsFunc(args, func(w shell.Word) bool {
		flag, value, hasValue := strings.Cut(w.Text, "=")
		return rehearsals[flag] && (!hasValue || list("true client server").has(value))
	})
}

var rehearsals = set("--help --version --dry-run --dryrun --pretend --simulate --noop --what-if")

// takesData lists programs whose arguments are names or text, and never sub-commands or code.
var takesData = set("echo printf cat tee grep egrep rg sed awk gawk sort jq yq find rm rmdir unlink cp mv ln install mkdir touch chmod chown chgrp " +
	"truncate shred tar zip unzip gzip gunzip xz zstd bzip2 rsync scp git curl wget mail mailx sendmail logger wall cd export source . ls " +
	"vi vim nano man which test [ mysqldump mariadb-dump pg_dump pg_dumpall systemctl journalctl useradd adduser ip ufw iptables ip6tables nft " +
	"firewall-cmd fail2ban-client ipset kill pkill killall crontab openssl shutdown apt apt-get aptitude dnf yum zypper apk dpkg rpm tmux screen " +
	"xmllint pdfinfo sinfo squeue sacct upsc opendkim-testkey")

func knownHarm(name string, c shell.Call) string {
	if len(harmful[name]) == 0 {
		return ""
	}
	words := c.Words
	c.Words = inFolder(c.Place.Folder, allPaths.has(name), words)
	if found := firstHarm(name, c); found != "" || c.Place.IfCdFailed == "" || !slices.ContainsFunc(words, namesWholeFolder) {
		return found
	}
	// After a cd that failed, a file's name would name nothing, but * and . would.
	for i, w := range inFolder(c.Place.IfCdFailed, false, words) {
		if namesWholeFolder(words[i]) {
			c.Words[i] = w
		}
	}
	if found := firstHarm(name, c); found != "" {
		return found + " if the cd before it fails (join them with &&)"
	}
	return ""
}

const allPaths list = "rm unlink shred cp mv install tee rsync"

func firstHarm(name string, c shell.Call) string {
	for _, h := range harmful[name] {
		if !h.fits(c.Words[1:]) {
			continue
		}
		if h.finds == nil {
			return h.does
		}
		if found := h.finds(c); found != "" {
			return found
		}
	}
	return ""
}

func (h *harm) fits(args []shell.Word) bool {
	return allAmong(args, h.words) && (h.except == "" || !among(args, h.except)) && (h.when == nil || h.when(args))
}

// allAmong reports whether each of the choices is among the arguments.
func allAmong(args []shell.Word, choices list) bool {
	for choice := range strings.FieldsSeq(string(choices)) {
		if !among(args, choice) {
			return false
		}
	}
	return true
}

// among reports whether an argument matches the choice, in which a|b is either, and * and ? are wildcards.
func among(args []shell.Word, choice string) bool {
	for want := range strings.SplitSeq(choice, "|") {
		if slices.ContainsFunc(args, func(w shell.Word) bool { return wildcard.Match(want, w.Text) }) {
			return true
		}
	}
	return false
}

// hasShort reports whether a word of one-letter flags holds one of the letters.
func hasShort(args []shell.Word, letters string) bool {
	return slices.ContainsFunc(args, func(w shell.Word) bool {
		return isFlag(w) && !strings.HasPrefix(w.Text, "--") && strings.ContainsAny(w.Text, letters)
	})
}

func short(letters string) func([]shell.Word) bool {
	return func(args []shell.Word) bool { return hasShort(args, letters) }
}

func isFlag(w shell.Word) bool { return strings.HasPrefix(w.Text, "-") }

func withoutFlags(args []shell.Word) []shell.Word {
	return slices.DeleteFunc(slices.Clone(args), isFlag)
}

func recursive(args []shell.Word) bool { return hasShort(args, "rR") || among(args, "--rec*") }

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

var (
	launchers    = set("npx bunx pnpx uvx dotenv ddev lando sail parallel")
	launcherVerb = set("run exec x dlx ssh enter --")
)

// launched finds the command that a launcher with no row runs, as in `docker run IMAGE rm -r /data`.
// It returns where that command starts, or 0.
func launched(name string, words []shell.Word) int {
	if takesData[name] {
		return 0
	}
	launches := launchers[name]
	for i := 1; i < len(words)-1; i++ {
		before, inner := words[i-1].Text, path.Base(words[i].Text)
		launches = launches || i > 1 && launcherVerb[before]
		isValue := strings.HasPrefix(before, "--") && before != "--" && before != "--rm" && !strings.Contains(before, "=")
		if launches && !isValue && (harmful[inner] != nil || shells.has(inner)) && !strings.Contains(words[i].Text, ":") {
			return i
		}
	}
	return 0
}
