package policy

import (
	"strings"

	"cofre/internal/cmdline"
	"cofre/internal/printable"
	"cofre/policy/program"
	"cofre/policy/shell"
)

// An Intent is something that a request wants to do with an entry. Intents can be compared with ==.
type Intent interface{ operation() operation }

// An operation is an intent in the terms of patterns and programs.
type operation struct {
	// line is the command, or the one that the owner's patterns match in its place, such as `cat PATH`.
	line   string
	asRoot bool
	// subject names an operation that is no command, in the reason for a verdict.
	subject string
	// aliases are other ways to write line. Only deny and ask patterns see them.
	aliases []shell.Call
	// loginLine is what the login shell gets, straight from SSH or from the script of a job.
	loginLine string
	// background is set if the output is kept on the server.
	background bool
	notUnix    bool
	stdin      Stdin
	// replacesNothing is set if the line stands for an upload that replaces nothing.
	replacesNothing bool
	// secrets is set if the line is given variables. addsSudo is set if its first sudo is cofre's own, which passes them on.
	secrets, addsSudo bool
}

// The intents on an SSH server. Sudo is set if all of the work is done as root.
type (
	// RunShell gives a line to the account's login shell.
	RunShell struct {
		Line string
		Sudo bool
		// Secrets is set if the line is given secrets as variables.
		Secrets bool
		// Stdin is judged as a part of the command where a shell, an interpreter or a database client gets it.
		Stdin Stdin
	}
	// StartJob is RunShell for a line that runs on by itself.
	StartJob RunShell
	// ReadJobs lists jobs, waits for one, or reads its output.
	ReadJobs struct{}
	// StopJob ends a job. It matches the pattern `kill ID`.
	StopJob struct {
		ID   string
		Sudo bool
	}
	// ReadFile downloads a file. It matches the pattern `cat PATH`. Once the account's Home is known,
	// deny and ask patterns also match the other spellings of Path.
	ReadFile struct {
		Path, Home string
		Sudo       bool
	}
	// WriteFile uploads a file. It matches the pattern `tee PATH`.
	WriteFile struct {
		Path, Home string
		Sudo       bool
		// Replaces is set if a file is there, and the new content is not the edit of a masked copy.
		Replaces bool
	}
	// ListFiles lists a directory. It matches the pattern `ls PATH`.
	ListFiles ReadFile
	// SFTPSession gives a client the server's SFTP subsystem. It is a write, and matches the pattern `sftp`.
	SFTPSession struct{}
)

// Reveal lets a secret reach the caller unmasked.
type Reveal struct {
	// Why tells the owner what was found.
	Why string
	// VaultValue is set if the secret is one of the vault's, and not the server's own.
	VaultValue bool
}

// RevealSetting returns the name of the setting that stands for the owner's answer to a Reveal, if one does.
func (r Rules) RevealSetting(intent Reveal) string {
	switch {
	case intent.VaultValue:
	case r.MaskVaultOnly:
		return "cofre.mask"
	case r.FreeDownloads:
		return "cofre.download"
	}
	return ""
}

func (intent Reveal) judge(r Rules) Decision {
	if setting := r.RevealSetting(intent); setting != "" {
		return Decision{Verdict: Allow, Reason: intent.Why + ", which " + setting + " allows", Reads: true}
	}
	return Decision{Verdict: Ask, Reason: intent.Why, Reads: true}
}

func (Reveal) operation() operation { return operation{} }

// Unchecked is input that cofre cannot check, or in which it finds a risk that the command does not show. It counts as destructive.
type Unchecked struct {
	// Why tells the owner what cofre cannot check, or has found.
	Why string
}

func (intent Unchecked) judge(r Rules) Decision {
	j := judge{Rules: r, Decision: Decision{Verdict: r.Profile.verdictOnDamage(), Destructive: true}}
	j.blame(intent.Why)
	return j.Decision
}

func (Unchecked) operation() operation { return operation{} }

func (r RunShell) operation() operation {
	op := operation{line: r.Line, asRoot: r.Sudo || cmdline.StartsWithSudo(r.Line), loginLine: r.Line, stdin: r.Stdin}
	op.secrets, op.addsSudo = r.Secrets, r.Sudo
	if r.Sudo { // Only sh reads the line with sudo around it. The shell of a login as root gets it as it is.
		op.line = cmdline.WithSudo(r.Line)
	}
	return op
}

func (s StartJob) operation() operation {
	op := RunShell(s).operation()
	op.background = true
	return op
}

func (SFTPSession) operation() operation { return operation{line: "sftp", subject: "an SFTP session"} }
func (ReadJobs) operation() operation    { return operation{line: "true", subject: "reading about jobs"} }
func (s StopJob) operation() operation   { return standIn("stopping job", "kill", s.ID, s.Sudo) }
func (r ReadFile) operation() operation  { return r.as("downloading", "cat") }
func (l ListFiles) operation() operation { return ReadFile(l).as("listing", "ls") }

func (w WriteFile) operation() operation {
	op := ReadFile{w.Path, w.Home, w.Sudo}.as("uploading to", "tee")
	op.replacesNothing = !w.Replaces && program.Overwriting(w.Path, true) == ""
	return op
}

// standIn returns an operation that is judged as a program with one operand.
func standIn(doing, program, operand string, asRoot bool) operation {
	op := operation{subject: doing + " " + shell.Quote(operand), asRoot: asRoot}
	if strings.HasPrefix(operand, "-") {
		operand = "./" + operand
	}
	operand = strings.ToValidUTF8(operand, "\uFFFD") // a file's name may be any bytes, and the parser takes only UTF-8
	if op.line = program + " " + printable.ShellWord(operand); asRoot {
		op.line = cmdline.WithSudo(op.line)
	}
	return op
}
