package program

import (
	"slices"
	"strings"
	"sync"

	"cofre/policy/shell"
)

// Input is what is done with stdin. A greater one outweighs a lesser one.
type Input int

// The uses of stdin.
const (
	NoInput Input = iota // it is provably not read
	MayRead              // it is not known whether it is read
	Stores               // it is sure to be read, and is kept
	Script               // it is sure to be read, and is run
)

// Protocol is the direction in which the remote end of a stock tool moves files.
type Protocol int

// The directions, as the server sees them.
const (
	NoProtocol Protocol = iota
	Receives
	Sends
	Both
)

// Output is what a call writes to its stdout.
type Output int

// The kinds of output.
const (
	LikeInput Output = iota // data if its input is data
	Text
	Data // a dump, an archive or compressed data
)

// Flow is what a call does with its own streams.
type Flow struct {
	Input  Input
	Output Output
	// Filters is set if the call is sure to read stdin, and prints what it makes of it.
	Filters bool
	// MayFilter is set for a filter with an unknown flag, unless it is sure to read a file.
	MayFilter bool
	// Detaches is set if what the call runs does not get its stdin. With MayNotRun, that may not run at all.
	Detaches, MayNotRun bool
	// LogsIn is set if what the call runs starts in another account's home.
	LogsIn bool
	// MayRunInput is set if the call may take its stdin for a script, for code or for SQL.
	MayRunInput bool
	// Silent is set if the call only prepares for another, and uses neither stream.
	Silent   bool
	Protocol Protocol
	// Push is set for the receiver of git push, and SFTP for the server of sftp.
	Push, SFTP bool
	// Upload is nil unless the call may replace files that its stdin names.
	Upload *Upload
	// Instead is the way that works, for a two-way program that cannot be carried.
	Instead string
}

// flowRows gives each row of flows the flags that the program's row of reads knows.
var flowRows = sync.OnceValue(func() map[string]*row {
	byName := map[string]*row{}
	for name, rows := range index(func(r *row) list { return r.names }, filters, consumers, quiet, twoWay) {
		r := *rows[0]
		if reads := programs[name]; reads != nil {
			r.flags += " " + reads[0].flags + " " + reads[0].needs + " " + reads[0].unsafe
		}
		byName[name] = &r
	}
	return byName
})

// FlowOf says what a call with that effect does with its streams. A proved read takes no
// input and prints text, unless a word names stdin or a row of flows says otherwise.
func FlowOf(c shell.Call, e Effect) Flow {
	e.MayRunInput = e.Input == Script || opensConsole(c.Words)
	name, system := Name(c.Words[0])
	name, args := Unversioned(name), c.Words[1:]
	if asksAboutItself(args) && system {
		return Flow{Output: Text}
	}
	if e.Wraps() {
		if e.Doubt != "" {
			e.Input = max(e.Input, MayRead)
		}
		return e.Flow
	}
	if e.Doubt != "" || slices.ContainsFunc(args, mayMeanStdin) {
		e.Input = max(e.Input, MayRead)
	}
	if e.Doubt == "" {
		e.Output = Text
	}
	if r := flowRows()[name]; r != nil && c.Words[0].Kind <= shell.Home {
		x := &call{name: name, Effect: Effect{Flow: e.Flow, Place: c.Place}}
		x.apply(r, args)
		x.MayRunInput = x.MayRunInput || x.Input == Script || x.strangeFlag && speaksCode(name) ||
			databaseClients.has(name) && slices.ContainsFunc(args, mayBeFlags)
		x.MayFilter = x.strangeFlag && (x.Filters || x.MayFilter)
		// A flag that is not known could change all, or take an operand for its value.
		if x.strangeFlag || x.Input == NoInput && (!system || x.Doubt != "") {
			x.Input, x.Filters = MayRead, false
		}
		if x.Protocol != NoProtocol {
			x.Input = MayRead
		}
		if x.Input >= Stores && !x.Filters && x.Output == LikeInput {
			x.Output = Text
		}
		return x.Flow
	}
	return e.Flow
}

const (
	databaseClients list = "mysql mariadb psql sqlite3 sqlite duckdb clickhouse-client clickhouse cqlsh sqlcmd sqlplus usql cockroach influx cypher-shell " +
		"mongo mongosh redis-cli valkey-cli keydb-cli mycli pgcli"
	interpreters list = "python python3 php node nodejs deno bun perl ruby irb lua"
)

func speaksCode(name string) bool { return databaseClients.has(name) || interpreters.has(name) }

// opensConsole recognises the clients that have no row of flows, and the consoles of applications.
func opensConsole(words []shell.Word) bool {
	name, _ := Name(words[0])
	return databaseClients.has(name) && programs[name] == nil && !strings.HasPrefix(name, "mongo") ||
		len(words) > 1 && list("tinker dbshell shell console dbconsole sql-cli sql:cli sqlc").has(words[len(words)-1].Text) && !looksOnly(name)
}

// looksOnly reports whether no argument makes a program write.
func looksOnly(name string) bool { return programs[name] != nil && programs[name][0].anyArguments }

// mayMeanStdin reports whether a word could make a program read stdin, as -, -f-, @- and --stdin do.
func mayMeanStdin(w shell.Word) bool {
	return w.NamesStdin() || w.Kind != shell.Known && w.MayStart("-") ||
		strings.HasSuffix(w.Text, "-") && w.Text != "--" || strings.Contains(w.Text, "stdin")
}

func isStdin(w shell.Word) bool { return w.Is("-") || w.Is("/dev/stdin") }

func isStdout(w shell.Word) bool { return w.Is("-") || w.Is("/dev/stdout") }

// mayBeFlags reports whether a word could expand to any number of flags.
func mayBeFlags(w shell.Word) bool { return w.Kind == shell.Many && w.Prefix == "" }

// The checks that rows of flows share.

func takes(input Input) func(*call) { return func(c *call) { c.Input = input } }

func prints(output Output) func(*call) { return func(c *call) { c.Output = output } }

// stdinOnlyIfNamed is for a program that reads stdin only if a word names it.
func stdinOnlyIfNamed(c *call) {
	c.Input = NoInput
	if slices.ContainsFunc(c.operands, mayMeanStdin) || slices.ContainsFunc(c.options, func(o option) bool { return mayMeanStdin(o.value) }) {
		c.Input = MayRead
	}
}

// from applies a check if files is empty or names stdin.
func (c *call) from(files []shell.Word, check func(*call)) {
	if stdinOnlyIfNamed(c); len(files) == 0 || slices.ContainsFunc(files, isStdin) {
		c.Input = MayRead
		check(c)
	}
}

// filter is for a program that reads the files after its first n operands, or else stdin.
func filter(n int) func(*call) {
	return func(c *call) {
		sure := !slices.ContainsFunc(c.operands, mayBeFlags) && len(c.operands) >= n
		c.MayFilter = len(c.operands)-c.possibleValues <= n
		c.from(c.after(n), func(c *call) { c.Filters = sure })
	}
}

// scripted is filter for a program whose first operand is its script, unless one of the flags gives that.
func scripted(names list) func(*call) { return all(when(names, filter(0)), unless(names, filter(1))) }

// onFlag applies a check if one of the named flags has stdin as its value.
func onFlag(names list, check func(*call)) func(*call) {
	return func(c *call) {
		if slices.ContainsFunc(c.values(names), isStdin) {
			check(c)
		}
	}
}

// client is for a program that runs its stdin, unless it has more than n operands or one of the flags.
func client(n int, names list) func(*call) {
	return func(c *call) {
		if len(c.operands) <= n && !c.has(names) && !slices.ContainsFunc(c.operands, mayBeFlags) {
			c.Input = Script
		}
	}
}
