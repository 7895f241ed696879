package program

import (
	"path"
	"slices"
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/policy/shell"
)

const (
	wipesTree    = "deletes a system, home or data folder"
	deletesFiles = "deletes files that are not plainly temporary files, caches, build output or logs"
	breaksAccess = "changes the owner or permissions of files in a way that can break the system or a service"
)

// The flags that take a value, which must not be mistaken for a path.
const (
	copyValues  flags = "-gmoSt= --target-directory= --group= --mode= --owner= --suffix="
	rsyncValues flags = rsyncSender + " " + rsyncReceiver + " -M= --exclude= --exclude-from= --include= --include-from= --filter= --rsh= --rsync-path= " +
		"--chown= --port= --password-file= --out-format="
)

// The ways to remove, overwrite or spoil files.
var fileHarms = []harm{
	{names: "rm", words: "--no-preserve-root", does: wipesTree},
	{names: "rm unlink shred rimraf srm", finds: removal},
	{names: "truncate", except: "+*|-s+*", finds: truncation},
	{names: "find", words: "-delete|rm|*/rm|shred|unlink|truncate", when: func(args []shell.Word) bool { return findLoses(args, false) }, does: deletesFiles},
	{names: "find", words: "-exec chmod|chown|chgrp", when: anyPath(func(p string) bool { return systemTree(p) && !strings.Contains(p, "*") }), does: breaksAccess},
	{names: "find", words: "-exec chmod", when: locksFolders, does: breaksAccess},
	{names: "fdupes jdupes", when: short("d"), does: deletesFiles},
	{names: "mogrify", except: "-path|-format", when: anyPath(func(p string) bool { return strings.Contains(p, "*") && !disposable(p) }), does: "rewrites many files in place, and keeps no originals"},
	{names: "htpasswd htdigest", when: short("c"), does: "starts the password file afresh, without its other users"},
	{names: "qemu-img", words: "create|convert|--shrink", finds: overwritesImage},
	{names: "setfacl", words: "-R*|-?R*|--recursive", when: short("bk"), does: breaksAccess},
	{names: "fd fdfind", words: "rm", does: deletesFiles},
	{names: "rsync", words: "--del|--delete*", finds: mirroring},
	{names: "rsync tar", words: "--remove-source-files|--remove-files", except: "*log*", does: "deletes the files that it copies"},
	{names: "rclone", words: "sync|bisync|move", does: "deletes the files that one side lacks"},
	{names: "gsutil", words: "rsync -d", does: "deletes the files that the source lacks"},
	{names: "tar", words: "-C|--directory /|/etc|/etc/|/var/lib/*", when: extracts, does: "unpacks over the files of the system or of a database"},
	{names: "mv", when: movesVital, does: "moves away files that the system or a service needs"},
	{names: "cp mv", except: "--no-clobber|--update=none*|--backup*", finds: copying(copyValues)},
	{names: "install", except: "--backup*|-d|-dm*|-dv*", finds: copying(copyValues)},
	{names: "docker docker-compose podman kubectl oc", words: "cp", finds: copyingToContainer},
	{names: "rsync", except: "--dry-run|--ignore-existing|--backup*|--server", finds: copying(rsyncValues)}, // a server's files are judged as an Upload
	{names: "scp", finds: copying("-cFiJloPS=")},
	{names: "ln", when: short("f"), finds: linking},
	{names: "tee", except: "-a|--append", finds: func(c shell.Call) string { return overwritesAny(withoutFlags(c.Words[1:])) }},
	{names: "curl", finds: overwritesValue("-o --output", row{flags: "-AdHouX= --output="})},
	{names: "wget", finds: overwritesValue("-O --output-document", row{flags: "-O= --output-document="})},
	{names: "openssl", words: "/etc/*", finds: overwritesValue("-out -keyout", row{wordFlags: true, flags: "-out= -keyout="})},
	{names: "sed", words: "-i*|--in-place* d|1,$d|/.*/d", does: "empties a file"},
	{names: "dd", finds: ddOverwrites},
	{names: "sed", words: "-i*|--in-place*", when: anyPath(vitalFile), does: locksOut},
	{names: "ssh-keygen", finds: answeredYes},
	{names: "chmod chown chgrp setfacl", when: breaksPermissions, does: breaksAccess},
	{names: "crontab", words: "-r|-ir|-ri", does: "deletes every scheduled job"},
	{names: "crontab", except: "-l|-e", finds: replacesCrontab},
}

func removal(c shell.Call) string {
	args := c.Words[1:]
	trees := recursive(args) || !list("rm unlink").has(path.Base(c.Words[0].Text))
	for _, w := range withoutFlags(args) {
		if w.Kind != shell.Known && (w.Text == "$input" || path.Base(w.Text) == "{}") {
			// find is judged itself, by where it looks.
			if !w.Files && !listsDisposable(c) {
				return deletesFiles
			}
			continue
		}
		for _, p := range spellings(w) {
			many := isGlob(p) || w.Kind == shell.Many && strings.Contains(p, "$(")
			switch {
			case disposable(p):
			case precious(p) != "" && (!trees || path.Ext(p) != ""):
				return "deletes " + precious(p)
			case strings.HasPrefix(p, "/etc/sudoers.d/"):
				return locksOut
			case saysBackup(path.Dir(p)), inBackupFolder(p):
				return "deletes backups"
			case (trees || many) && vitalTree(p):
				return wipesTree
			case many || trees && !plainFileEnds[path.Ext(p)]:
				return deletesFiles
			}
		}
	}
	return ""
}

// People write rm -rf for a single file too.
var plainFileEnds = set(".zip .tgz .gz .tar .txt .html .json .php .js .css .md .sh .conf .csv .png .jpg .phar")

// listsDisposable reports whether the start of a call's pipeline names only disposable files.
func listsDisposable(c shell.Call) bool {
	if len(c.From) == 0 {
		return false
	}
	from := inFolder(c.Place.Folder, c.From[0].Is("ls"), c.From)
	if from[0].Is("find") {
		return !findLoses(from[1:], c.Filtered)
	}
	listed := withoutFlags(from[1:])
	if len(listed) == 0 {
		listed = []shell.Word{shell.Literal(c.Place.Folder)}
	}
	files := "*"
	if c.Filtered {
		files = "x"
	}
	return from[0].Is("ls") && holdDisposable(listed, files)
}

// holdDisposable reports whether files with a name or a pattern are disposable in each of the folders.
// The two differ in that an old release is disposable, but all of them are not.
func holdDisposable(folders []shell.Word, files string) bool {
	return !anyPath(func(folder string) bool {
		inParent := isGlob(path.Base(folder)) && disposable(path.Join(path.Dir(folder), files))
		return !inParent && !disposable(path.Join(folderOf(folder), files))
	})(folders)
}

// picksSome reports whether an expression of find selects by age, by exception or by an exact name.
func picksSome(expression []shell.Word) bool {
	return among(expression, "-?time|-?min|-*newer*|!|-not") ||
		among(expression, "-name|-iname") && !slices.ContainsFunc(expression, func(w shell.Word) bool { return isGlob(w.Text) })
}

// findLoses reports whether find may match files that are not disposable. If filtered is set, a later call drops some matches.
func findLoses(args []shell.Word, filtered bool) bool {
	end := slices.IndexFunc(args, func(w shell.Word) bool { return isFlag(w) && len(w.Text) > 2 || w.Text == "(" || w.Text == "!" })
	if end < 0 {
		end = len(args)
	}
	roots := withoutFlags(args[:end])
	files := "x*"
	if filtered || picksSome(args[end:]) {
		files = "x"
	}
	if len(roots) > 0 && holdDisposable(roots, files) {
		return false
	}
	if among(args, "-empty") && !among(args, "-o|-or|!|-not") {
		return false
	}
	named, _ := findsDisposable(args[end:])
	return !named || anyPath(stateFolders().MatchString)(roots) && !among(args, "*-json.log")
}

// findsDisposable reports whether each branch of an expression of find requires a disposable name, or only prunes.
// It stops after a closing parenthesis, and returns the words that are left.
func findsDisposable(args []shell.Word) (every bool, rest []shell.Word) {
	var named, prunes, acts, negated bool // of the current branch
	for every = true; len(args) > 0; {
		word, matches := args[0].Text, false
		switch args = args[1:]; word {
		case ")":
			return every && named, args
		case "(":
			matches, args = findsDisposable(args)
		case "-o", "-or":
			every = every && (named || prunes && !acts)
			named, prunes, acts = false, false, false
		case "-name", "-iname", "-path", "-ipath":
			matches = len(args) > 0 && disposable(path.Join("x", args[0].Text))
		case "-prune":
			prunes = true
		case "-delete", "-exec", "-execdir", "-print", "-print0":
			acts = true
		}
		named = named || matches && !negated && !acts
		negated = word == "!" || word == "-not"
	}
	return every && named, nil
}

func truncation(c shell.Call) string {
	for i, w := range c.Words[1:] {
		if !isFlag(w) && !c.Words[i].Is("-s") && !c.Words[i].Is("--size") && w.Text != "{}" && !strings.Contains(w.Text, "swap") {
			p := path.Clean(w.Text)
			if isRelative(p) {
				p = path.Join(c.Place.Folder, p)
			}
			if !disposable(p) && !strings.HasSuffix(p, "_log") && !strings.HasSuffix(p, ".img") && !strings.HasPrefix(p, "$") {
				return "empties a file that is not plainly a log or a temporary file"
			}
		}
	}
	return ""
}

func mirroring(c shell.Call) string {
	args := parsed(row{flags: rsyncValues}, c.Words[1:])
	if paths := args.operands; args.has("-n") || len(paths) == 0 || disposable(path.Clean(paths[len(paths)-1].Text)) {
		return ""
	}
	return "deletes the files that the source lacks"
}

func extracts(args []shell.Word) bool {
	return strings.HasPrefix(strings.TrimPrefix(args[0].Text, "-"), "x") || among(args, "-x*|-zx*|--extract")
}

func movesVital(args []shell.Word) bool {
	paths := withoutFlags(args)
	if len(paths) < 2 {
		return false
	}
	to := path.Clean(paths[len(paths)-1].Text)
	discards := to == "/dev/null" || strings.HasPrefix(to+"/", "/tmp/")
	return anyPath(func(p string) bool {
		whole := folderOf(p) != p || path.Ext(p) == ""
		return !disposable(p) && (vitalTree(p) || vitalFile(p) || stateFolders().MatchString(p) || discards && (whole || to == "/dev/null" || precious(p) != ""))
	})(paths[:len(paths)-1])
}

func copying(valued flags) func(shell.Call) string {
	return func(c shell.Call) string {
		args := parsed(row{flags: valued}, c.Words[1:])
		paths := expandBraces(args.operands)
		if folder := args.values("-t --target-directory"); len(folder) > 0 && folder[0].Text != "" { // rsync's -t has no value
			paths = append(slices.Clip(paths), shell.Literal(folder[0].Text+"/"))
		}
		if len(paths) < 2 || args.has("-n") { // a dry run, or a copy that replaces nothing
			return ""
		}
		if paths[0].Is("/dev/null") && c.Words[0].Is("cp") {
			return truncation(shell.Call{Words: paths, Place: c.Place})
		}
		return overwritesByCopy(paths[:len(paths)-1], paths[len(paths)-1])
	}
}

// copyingToContainer is for `docker cp FILE NAME:PATH` and the like.
func copyingToContainer(c shell.Call) string {
	paths := parsed(row{flags: "-cn= --container= --namespace= --index="}, c.Words[1:]).operands
	n := len(paths)
	if n < 3 || !paths[n-3].Is("cp") {
		return ""
	}
	source := paths[n-2]
	_, target, inContainer := strings.Cut(paths[n-1].Text, ":")
	// People put a dump in a database's own folder, to load it from there.
	if !inContainer || stateFolders().MatchString(target) && precious(path.Base(source.Text)) == "" {
		return ""
	}
	return overwritesByCopy([]shell.Word{source}, shell.Literal(target))
}

func overwritesByCopy(sources []shell.Word, target shell.Word) string {
	if len(sources) == 1 && isBackupOf(sources[0].Text, target.Text) {
		return ""
	}
	written := []shell.Word{target}
	for _, source := range sources {
		if !isFolder(source.Text) && (len(sources) > 1 || isFolder(target.Text) || isLikelyFolder(target.Text, source.Text)) {
			written = append(written, shell.Literal(path.Join(target.Text, path.Base(source.Text))))
		}
	}
	return overwritesAny(written)
}

// linking lets a deploy link a shared file under its own name.
func linking(c shell.Call) string {
	paths := withoutFlags(c.Words[1:])
	if len(paths) < 2 || len(paths) == 2 && path.Base(paths[0].Text) == path.Base(paths[1].Text) && !vitalFile(paths[1].Text) {
		return ""
	}
	return Overwriting(paths[len(paths)-1].Text, false)
}

func overwritesAny(files []shell.Word) string {
	for _, w := range files {
		if found := Overwriting(w.Text, false); found != "" {
			return found
		}
	}
	return ""
}

func overwritesValue(names list, r row) func(shell.Call) string {
	return func(c shell.Call) string { return overwritesAny(parsed(r, c.Words[1:]).values(names)) }
}

func ddOverwrites(c shell.Call) string {
	for _, w := range c.Words {
		if file, ok := strings.CutPrefix(w.Text, "of="); ok {
			return Overwriting(file, false)
		}
	}
	return ""
}

// overwritesImage weighs the last disk image that is named.
func overwritesImage(c shell.Call) string {
	for _, w := range slices.Backward(c.Words) {
		if strings.Contains(w.Text, "/") {
			return Overwriting(w.Text, false)
		}
	}
	return ""
}

// answeredYes is for ssh-keygen, which asks before it replaces a key.
func answeredYes(c shell.Call) string {
	if len(c.From) > 0 && c.From[0].Is("yes") || strings.Contains(c.Input, "y") {
		return "overwrites a private key"
	}
	return ""
}

// replacesCrontab lets pass the usual way to add a job, which starts from crontab -l.
func replacesCrontab(c shell.Call) string {
	if len(c.From) > 0 && c.From[0].Is("crontab") {
		return ""
	}
	return "replaces every scheduled job"
}

// Such a mode opens files to everyone, or keeps their owner out of folders.
var breakingMode = lazyregexp.New(`^([0-7]?([0246][0-7][0-7]|777)|0|[au]?-[rw]*x|[au]?-rw?|(a|o|ugo)[+=]r?wx?)$`)

// locksFolders is for a find that gives such a mode to folders too.
func locksFolders(args []shell.Word) bool {
	mode := slices.IndexFunc(args, func(w shell.Word) bool { return w.Is("chmod") }) + 1
	return mode < len(args) && breakingMode().MatchString(args[mode].Text) && !among(args, "f|-name|-iname")
}

func breaksPermissions(args []shell.Word) bool {
	operands := withoutFlags(args)
	if among(args, "-x") {
		operands = slices.Insert(operands, 0, shell.Literal("-x"))
	}
	if len(operands) < 2 {
		return false
	}
	change, deep := operands[0].Text, hasShort(args, "R") || among(args, "--rec*")
	owner, _, _ := strings.Cut(change, ":")
	return anyPath(func(p string) bool {
		switch {
		case !deep:
			locks := list("000 0 777 0777 666 -x a-x u-s").has(change)
			return systemTree(p) && !strings.HasPrefix(p, "/boot/") || locks && (vitalFile(p) || homeTrees().MatchString(p))
		case systemTree(p), strings.HasPrefix(p, "$") && vitalTree(p):
			return true
		case list("/data /srv /opt /mnt /media").has(folderOf(p)): // several services share it
			return true
		case homeTrees().MatchString(folderOf(p)) || stateFolders().MatchString(p):
			// To give a folder back to the account that it is named after is a repair.
			return !strings.Contains(p, "/"+owner) && !strings.HasPrefix(owner, "$") && !list("700 go-rwx go-w").has(change)
		}
		return breakingMode().MatchString(change) && !disposable(p) && path.Base(p) != "storage" ||
			strings.HasPrefix(p, "/etc/") && strings.Count(p, "/") == 2 && !strings.Contains(p, owner) && owner != "root"
	})(operands[1:])
}
