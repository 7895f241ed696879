package policy

import (
	"slices"
	"strings"
	"unicode"

	"cofre/internal/lazyregexp"
	"cofre/internal/linelimit"
	"cofre/internal/secretfile"
	"cofre/policy/program"
	"cofre/policy/shell"
)

// An Exposure is what a request tells of the secrets in its output.
type Exposure struct {
	// Files are the words that may name a file that is read.
	Files []string
	Level Level
	// Scrambled is set if secrets or settings are printed in a form in which no mask can find a secret, such as a hex dump.
	Scrambled bool
	// Variables are the names under which the command gets secrets of the vault. Its script has them too.
	Variables []string
}

// A Level is how directly a request handles a secret.
type Level int

// The levels, from the lowest.
const (
	NoSecret      Level = iota
	UsesSecret          // an error message or a trace could show it
	ShowsSettings       // the output is of a kind that often has one
	ShowsSecret         // the output may have it, with no name
	OnlySecret          // the output is that secret and nothing else
)

const (
	maxExposedFiles = 64
	// maxExposedWord bounds the part of a word that is searched for names.
	maxExposedWord = 4 << 10
)

// ExposureOfFile is the exposure of a file's whole content.
func ExposureOfFile(path string) Exposure {
	return Exposure{Files: []string{path}, Level: levelOfFile(path)}
}

func levelOfFile(path string) Level {
	switch {
	case !secretfile.Suggests(path):
		return NoSecret
	case secretfile.HoldsOne(path):
		return OnlySecret
	}
	return ShowsSecret
}

// And returns the exposure of a command together with its script.
func (e Exposure) And(script Exposure) Exposure {
	return Exposure{slices.Concat(e.Files, script.Files), max(min(e.Level, ShowsSecret), script.Level), e.Scrambled || script.Scrambled, e.Variables}
}

// ExposureOf reads a shell line or a script. In SQL and other code, it finds the names alone.
// A text that is past the limits may show any secret. The variables hold secrets, whatever their names.
func ExposureOf(line string, variables ...string) Exposure {
	s, err := expand(line[:min(len(line), linelimit.MaxBytes)], feed{})
	if err != nil {
		return Exposure{Level: ShowsSecret, Variables: variables}
	}
	x := exposer{Exposure: Exposure{Variables: variables}}
	x.script(s, sink{})
	x.Scrambled = x.Scrambled || x.dumps && (x.uses || x.namesVariable(line) || x.Level >= ShowsSecret) || x.keepsDump && (x.echoes || x.reveals)
	if x.uses && x.echoes || len(line) > linelimit.MaxBytes {
		x.Level = max(x.Level, ShowsSecret)
	}
	if x.Level == OnlySecret && x.others {
		x.Level = ShowsSecret
	}
	return x.Exposure
}

// An exposer follows a line through its calls.
type exposer struct {
	Exposure
	uses   bool // a secret is read into a variable or an argument
	echoes bool // a variable or a substitution is printed
	dumps  bool // a variable or a substitution is printed in a scrambled form
	others bool // something else may be printed beside the secret

	keepsDump bool // a command substitution holds a secret or settings in a scrambled form
	reveals   bool // a trace, a here-document or a list of variables may show a variable
}

func oneOf(names string) func(string) bool {
	list := strings.Fields(names)
	return func(name string) bool { return slices.Contains(list, name) }
}

var (
	// summarizes prints facts about its input, and none of its content.
	summarizes = oneOf("wc md5sum sha1sum sha256sum sha512sum cksum b2sum cmp ls stat file du df find namei getfacl lsattr realpath readlink which")
	isSilent   = oneOf("cd test [ true false exit chmod chown chgrp rm cp mv ln touch mkdir install shred umask sleep")
	copies     = oneOf("cat head tail tac less more tee base64 tr xargs strings bat")
	scrambles  = oneOf("xxd od hexdump hd rev fold")
	cuts       = oneOf("cut awk gawk sed jq yq xmllint")
	searches   = oneOf("grep egrep fgrep zgrep rg")
	prints     = oneOf("echo printf")
	gets       = lazyregexp.New(`(?i)printenv|(^|[^a-z])h?get|read|show|lookup|print|echo|select|output|view|eval`)
	// A flag that takes a credential uses that credential, and does not print it.
	takesSecret = lazyregexp.New(`^(-[iHu]|--(header|env-file|user|data.*|defaults.*file|kubeconfig))$`)
	asksByFlag  = lazyregexp.New(`^--?(show|print|get|reveal|generate|with-decryption|decrypt)`)
	assignment  = lazyregexp.New(`^([\w.-]+)=(.+)`)
	listsOnly   = lazyregexp.New(`^(-[a-zA-Z]*[clLq][a-zA-Z]*|--(count|quiet|files-with.*))$`)
	onlyMatches = lazyregexp.New(`^(-[a-zA-Z]*[oA][a-zA-Z0-9]*|--only-matching)$`)
	// namesSettings knows the verbs and the tables that show settings.
	namesSettings = lazyregexp.New(`(?i)^(env|printenv|alias|history|crontab|uci|nvram|settings|(\w+:)?config(:\w+)*|(get|show|dump|local)-?(conf(ig)?|xml)|show run\S*)$|\bfrom\s+\S*(settings?|config\w*|options|users?|accounts?)\b`)
	// listsVariables knows the shell's own ways to print them. Most are syntax, and no calls.
	listsVariables = lazyregexp.New(`^\s*((export|declare|typeset)( -[px]+)?|set)\s*($|\|)`)
	// decrypts knows the tools that keep secrets, whatever the names of those.
	decrypts = lazyregexp.New(`^(\S*[/-])?(vault|bao|sops|gopass|bw|op|keepassxc-cli|gpg2?|age) (.* )?(get|read|view|show|decrypt|--decrypt|-q?dq?)( |$)`)
	traces   = lazyregexp.New(`^-[a-z]*x[a-z]*$`)
	pathLike = lazyregexp.New(`[\w~*@-]*[./][\w./~*@-]+`)
)

// A sink is what happens to a call's stdout before the caller sees it.
type sink struct {
	hidden    bool // it ends in a file or a summary
	cut       bool // a later call may take the names off
	captured  bool // it ends in a command substitution
	scrambled bool
}

func (x *exposer) script(s script, own sink) {
	if listsVariables().MatchString(s.text) {
		x.Level = max(x.Level, ShowsSettings)
	}
	sinks := map[shell.Stream]sink{shell.Own: own, shell.File: {hidden: true}, shell.Elsewhere: {cut: true}, shell.Captured: {cut: true, captured: true}}
	shows := len(s.steps) == 0
	for _, c := range slices.Backward(s.steps) {
		name, _ := program.Name(c.Words[0])
		out := sinks[c.Stdout]
		hides := out.hidden || c.printsNoContent() || searches(name) && hasFlag(*c.Call, listsOnly)
		if c.Stdin > 0 {
			cuts := !searches(name) && name != "head" && name != "tail" && name != "sort"
			sinks[c.Stdin] = sink{hidden: hides, cut: out.cut || cuts, captured: out.captured && name != "tee", scrambled: out.scrambled || c.runsAny(scrambles)}
		}
		if !hides {
			x.step(c, c.Wiring, out)
		}
		shows = shows || !hides
		x.others = x.others || hides && !isSilent(name) && c.Stdout == shell.Own
	}
	for _, file := range s.Inputs {
		if x.file(file); shows {
			x.Level = max(x.Level, min(levelOfFile(file), ShowsSecret))
		}
	}
}

func hasFlag(c shell.Call, flag lazyregexp.Regexp) bool {
	return slices.ContainsFunc(c.Words[1:], func(w shell.Word) bool { return flag().MatchString(w.Text) })
}

func (x *exposer) file(path string) {
	if len(x.Files) < maxExposedFiles && !strings.ContainsAny(path, " \n") && !slices.Contains(x.Files, path) {
		x.Files = append(x.Files, path)
	}
}

// step notes what a call prints. It has the wiring of its outermost wrapper.
func (x *exposer) step(s step, wiring shell.Wiring, out sink) {
	c := *s.Call
	name, _ := program.Name(c.Words[0])
	if (name == "set" || startsSh(c.Words[0])) && hasFlag(c, traces) {
		x.Level, x.reveals = max(x.Level, UsesSecret), true
	}
	x.reveals = x.reveals || strings.Contains(c.Input, "$") || name == "printenv" || name == "env" && !s.effect.Wraps()
	dump := sink{captured: out.captured, scrambled: out.scrambled || s.runsAny(scrambles)}
	if dump.scrambled && wiring.Stdin == shell.Elsewhere && len(c.From) == 1 { // the file of a redirection
		x.shows(min(x.words(shell.Call{Words: []shell.Word{c.Words[0], c.From[0]}}, "cat", false), ShowsSecret), dump)
	}
	if s.effect.Wraps() {
		for _, inner := range s.steps {
			if !inner.printsNoContent() {
				x.step(inner, wiring, out)
			}
		}
		for _, inner := range s.scripts {
			x.script(inner, sink{captured: out.captured, scrambled: out.scrambled})
		}
		if name == "find" || name == "xargs" {
			x.shows(min(x.words(c, "cat", out.cut), ShowsSecret), dump)
		}
		return
	}
	level := x.words(c, name, out.cut)
	if c.Input != "" && wiring.Stdin <= 0 && mentions(c.Input) {
		level = max(level, ShowsSecret)
	}
	x.dumps = x.dumps || dump.scrambled && passesOn(c, name, wiring)
	x.scrambles(level, dump)
	if dump.scrambled && slices.ContainsFunc(c.Words, func(w shell.Word) bool { return w.Kind == shell.Known && x.namesVariable(w.Text) }) {
		x.scrambles(ShowsSecret, dump) // as in getenv("DB"), or grep ^DB=
	}
	filters := wiring.Stdin > 0 && (copies(name) || cuts(name))
	x.others = x.others || level < OnlySecret && !filters && level != UsesSecret && (len(c.Words) > 1 || !prints(name))
	if wiring.Stdout == shell.Elsewhere || wiring.Stdout == shell.Captured || name == "." || name == "source" {
		x.uses, level = x.uses || level > NoSecret, min(level, UsesSecret)
	}
	x.Level = max(x.Level, level)
}

// namesVariable reports whether a text has the name of one of the Variables, as a whole word.
func (x *exposer) namesVariable(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if slices.Contains(x.Variables, word) {
			return true
		}
	}
	return false
}

// expands reports whether a word has a variable or a substitution.
func expands(w shell.Word) bool { return w.Kind > shell.Home && strings.Contains(w.Text, "$") }

// passesOn reports whether a call prints what another part of the line has read:
// a variable, a substitution, or the file that a group or a loop has as its stdin.
func passesOn(c shell.Call, name string, wiring shell.Wiring) bool {
	return prints(name) && slices.ContainsFunc(c.Words, expands) || strings.Contains(c.Input, "$") ||
		slices.ContainsFunc(c.Words, func(w shell.Word) bool { return w.Prefix == "/dev/fd/" }) ||
		readsFiles(name) && wiring.Stdin == shell.Elsewhere && len(c.From) == 0 && c.Input == ""
}

func (x *exposer) shows(level Level, out sink) {
	x.Level = max(x.Level, level)
	x.scrambles(level, out)
}

// scrambles notes whether output of some level ends up in a scrambled form.
func (x *exposer) scrambles(level Level, out sink) {
	if out.scrambled && level >= ShowsSettings {
		x.keepsDump = x.keepsDump || out.captured
		x.Scrambled = x.Scrambled || !out.captured
	}
}

func readsFiles(name string) bool {
	return copies(name) || scrambles(name) || cuts(name) || searches(name)
}

// printsNoContent reports whether a step prints at most facts about files. With -exec, find may print their content.
func (s step) printsNoContent() bool {
	name, _ := program.Name(s.Words[0])
	return isSilent(name) || summarizes(name) && !s.runsAny(readsFiles)
}

// runsAny reports whether the step, or a call inside its wrappers, is one of some programs.
func (s step) runsAny(programs func(string) bool) bool {
	name, _ := program.Name(s.Words[0])
	runs := func(inner step) bool { return inner.runsAny(programs) }
	return programs(name) || slices.ContainsFunc(s.steps, runs) ||
		slices.ContainsFunc(s.scripts, func(inner script) bool { return slices.ContainsFunc(inner.steps, runs) })
}

func mentions(text string) bool { return secretfile.Mentions(text[:min(len(text), maxExposedWord)]) }

// words returns the highest level that a word of a call has.
func (x *exposer) words(c shell.Call, name string, cut bool) (level Level) {
	args := c.Words[1:]
	if c.Guessed || strings.Contains(name, ".") && name != "." {
		args = c.Words // it may be code
	}
	text, _ := shell.Join(c.Words)
	start := text[:min(len(text), maxExposedWord)]
	reader := readsFiles(name)
	getter := reader || gets().MatchString(start)
	keepsNames := copies(name) || scrambles(name) || searches(name) && !cut && !hasFlag(c, onlyMatches)
	if mentions(name) && name != "passwd" || decrypts().MatchString(start) {
		level = ShowsSecret
	} else if namesSettings().MatchString(name) {
		level = ShowsSettings
	}
	// The first operand of grep, sed and the like is no file.
	previous, files, awaitsPattern := "", 0, searches(name) || cuts(name) && name != "cut"
	for _, w := range args {
		word := w.Text[:min(len(w.Text), maxExposedWord)]
		flag, value := previous, word
		if previous = ""; strings.HasPrefix(word, "-") {
			previous = word
		}
		if parts := assignment().FindStringSubmatch(word); parts != nil && !reader {
			flag, value, previous = parts[1], parts[2], ""
		}
		if previous == "" && !prints(name) {
			x.file(value)
		}
		own, isFile := NoSecret, reader && !awaitsPattern && previous == ""
		awaitsPattern = awaitsPattern && previous != ""
		switch {
		case prints(name):
			if w.Kind > shell.Home && strings.Contains(word, "$") {
				x.echoes = true
				own = levelOfName(word[strings.IndexByte(word, '$'):], len(args) <= 2 && word[0] == '$')
			}
		case previous != "" && asksByFlag().MatchString(word) && (mentions(word) || strings.Contains(word, "decrypt")):
			own = ShowsSecret
		case !reader && (previous != "" || w.Kind > shell.Home && !w.Files || takesSecret().MatchString(flag) || isCredentialFlag(flag)):
			own = min(max(levelOfName(word, false), levelOfFile(value)), UsesSecret)
		case isFile && (secretfile.Suggests(value) || secretfile.Is(strings.TrimRight(value, "*"))):
			own, files = levelOfFile(value), files+1
			if files > 1 || w.Kind > shell.Home {
				return ShowsSecret // there may be headings
			}
		case isFile && secretfile.IsSettings(value):
			own = ShowsSettings
		case keepsNames:
		case previous == "":
			own = levelOfName(value, getter && !strings.Contains(value, ","))
			if own == NoSecret && slices.ContainsFunc(pathLike().FindAllString(value, maxExposedFiles), secretfile.Is) {
				own = ShowsSecret
			} else if own == NoSecret && !reader && namesSettings().MatchString(value) {
				own = ShowsSettings
			}
		}
		level = max(level, own)
	}
	return level
}

func isCredentialFlag(flag string) bool {
	return flag != "--key" && !asksByFlag().MatchString(flag) && secretfile.Names(flag) || strings.HasSuffix(flag, "-file") && mentions(flag)
}

// levelOfName grades a word that may ask for a value. If alone is set, that value is all that the call prints.
func levelOfName(word string, alone bool) Level {
	switch {
	case !mentions(word):
		return NoSecret
	case alone && secretfile.Names(word):
		return OnlySecret
	}
	return ShowsSecret
}
