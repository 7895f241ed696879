package policy

import (
	"slices"
	"strings"

	"cofre/policy/program"
	"cofre/policy/shell"
)

// login judges what a line does besides its script if fish or csh gets it.
func (j *judge) login(line string, in scope) error {
	found := shell.CheckLogin(line)
	for _, h := range found.Hazards {
		j.unproved(shell.Quote(h.Source)+" "+h.Why, in)
	}
	if found.Csh == "" || in.cshReading {
		return nil
	}
	csh := judge{Rules: Rules{profile: profiles[0], allow: j.allow}, Decision: Decision{Verdict: Allow, Reads: true}, work: j.work}
	in.cshReading = true
	if err := csh.script(found.Csh, in); err != nil {
		return err
	}
	j.work, j.Reads = csh.work, j.Reads && csh.Reads
	if csh.Verdict != Allow {
		j.unproved("csh takes the number before a redirection for an argument, which may make this command write (leave the redirection out)", in)
	}
	return nil
}

// numberProof lists the programs whose reads fail, or still only read, with a
// number after their last argument. uniq, hostname and git branch would write.
var numberProof = strings.Fields(`apache2ctl apachectl certbot chronyc crontab docker find firewall-cmd haproxy helm hostnamectl ip java
	mailq mysql mysqladmin nginx node npm openssl php php-fpm pip python service ssh-keygen sshd systemctl timedatectl ulimit umask`)

// readsDespiteNumber reports whether a call is a read with a harmless number after it.
func readsDespiteNumber(c shell.Call) bool {
	last := len(c.Words) - 1
	if last == 0 || !c.Words[last].IsNumber() {
		return false
	}
	c.Words = c.Words[:last]
	name, _ := program.Name(c.Words[0])
	return slices.Contains(numberProof, program.Unversioned(name)) && program.Examine(c).Doubt == ""
}

// startsSh reports whether a wrapper gives its script to a shell of the sh
// family. Others, such as su, give it to an account's login shell.
func startsSh(wrapper shell.Word) bool {
	name, _ := program.Name(wrapper)
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh", "watch"}, name)
}

// DecideNonUnix judges a line for a server that is not known to be Unix, such
// as Windows or a router. Nothing is proved to read there. An allow pattern
// holds only for a line of plain words, which no shell could split. Deny and
// ask patterns, and what is destructive, count as in [Rules.Decide].
func (r Rules) DecideNonUnix(command string) Decision {
	j := judge{Rules: r, Decision: r.DecideScript(command)}
	j.Reads = false
	words := strings.Fields(command)
	allowed := len(words) > 0 && shell.IsPlain(strings.TrimSpace(command)) &&
		slices.ContainsFunc(r.allow, func(p pattern) bool { return p.permitsPlain(words) })
	if j.Verdict == Allow && allowed {
		j.Reason = "the command matches an allow pattern"
	} else if !allowed && (j.Verdict == Allow || r.profile.other > j.Verdict) {
		j.Verdict = r.profile.other
		j.blame("the server is not known to be Unix, so only plain words that match an allow pattern pass")
	}
	return j.Decision
}

// permitsPlain matches an allow pattern against the words of a plain line.
func (p pattern) permitsPlain(texts []string) bool {
	words := make([]shell.Word, len(texts))
	for i, text := range texts {
		// cmd.exe also splits at = and at a comma, so only a last * may stand for them.
		free := i >= len(p.words)-1 && p.words[len(p.words)-1] == "*"
		if strings.ContainsAny(text, "=,") && !free && (i >= len(p.words) || p.words[i] != text) {
			return false
		}
		words[i] = shell.Literal(text)
	}
	return p.permits(words)
}
