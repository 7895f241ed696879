package program

import (
	"path"
	"slices"
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/internal/secretfile"
	"cofre/policy/shell"
)

var (
	systemTrees = anchored(`/|/(bin|boot|dev|etc|home|lib|lib32|lib64|proc|run|sbin|sys|usr|var)|/usr/(bin|sbin|lib|lib64|share|local)|/var/(lib|run)|/etc/(ssh|pam\.d|systemd|sudoers\.d)|/boot/.*`)
	homeTrees   = anchored(`(~\w*|/root|/home/[^/]+)(/\.ssh)?`)
	dataTrees   = anchored(`/(opt|srv|data|mnt|media|tmp)|/var/(www|log|backups|mail|spool|tmp)`)

	// Sites, services and logins read their files from these, so a copy there is seldom a backup.
	liveFolders = anchored(`/(etc|opt|srv|var/www)(/[^$]+)?|.*/\.ssh`)

	// A service keeps its state in these, whatever the files are called.
	stateFolders = anchored(`(/var/lib/(mysql|mariadb|postgresql|pgsql|mongo(db)?|redis|etcd|elasticsearch|opensearch|clickhouse|cassandra|influxdb2?|rabbitmq|kafka|ldap|` +
		`docker|dpkg|rpm)|/var/(v?mail|spool/mail)|.*/(pg_wal|pg_xlog|pg_xact|pgdata|\.git/(objects|refs)))(/.*)?`)
	vitalFiles = anchored(`(.*/)?(authorized_keys2?|\.ssh/(auth\w*)?\*)|/etc/(passwd|shadow|group|sudoers|fstab|crypttab|crontab|resolv\.conf|nsswitch\.conf|default/grub|network/interfaces|` +
		`ssh/sshd_config|(ssh/ssh_host_|pam\.d/|netplan/).*)|/boot/.*|/(usr/)?(s?bin/(sh|bash|sudo|sshd|init|env|python3?)|lib(64)?/(.*/)?(libc[.-]|ld-).*)`)
	// No service can issue such a key again.
	keyStores = anchored(`(.*/)?(wallet(\.dat)?|[^/]*\.wallet|(\.gnupg|\.password-store|keystore|wallets)/.+)`)
	disks     = anchored(`/dev/((sd|vd|xvd|hd)[a-z*]|nvme|mmcblk|md|dm-|mapper/|disk/|vg|\$).*`)

	archiveEnds  = set(".tar .gz .tgz .bz2 .tbz2 .xz .txz .zst .tzst .lz4 .lzo .br .gpg .age .asc .enc")
	databaseEnds = set(".db .sqlite .sqlite3 .db-wal .sqlite-wal .sqlite3-wal .rdb .aof .ibd .mdb .mdf .duckdb .wt .qcow2 .vmdk")

	// All that is in a folder with such a name can be made again.
	disposableFolders = set("tmp temp cache caches pycache node_modules bower_components vendor venv virtualenv deps dist build out target obj generated compiled " +
		"coverage htmlcov svelte-kit pnpm-store logs log sessions view_preprocessed staticfiles trash " +
		"test-results crash coredump")
	// A site or a customer may have such a name too, so a folder named data inside it is not disposable.
	ambiguousFolders = set("vendor out target generated coverage logs log sessions crash")
	// Without its dot, such a name could be that of a site or a service.
	disposableDotFolders = set(".next .nuxt .output .turbo .angular .vite .npm .gradle .m2 .tox")
	disposablePaths      = []string{"/framework/views/", "/public/assets/", "/public/packs/", "/pub/static/", "/apt/lists/", "/dev/shm/", "/.terraform/", "/wp-content/upgrade/"}
	disposableEnds       = set(".log .tmp .temp .cache .pyc .pyo .o .class .swp .pid .sock .lock .orig .rej .part .retry .egg-info .ds_store .out .map .deb .rpm")
	disposableParts      = set("tmp temp mktemp tmpdir tempdir cache cacache scratch sess")
)

// Overwriting says why writing a file is hard to undo, or nothing if it is not.
func Overwriting(file string, appends bool) string {
	if file == "" {
		return ""
	}
	switch file = path.Clean(file); {
	case disk(file):
		return wipesDisk
	case file == "/proc/sysrq-trigger":
		return stopsHost
	case appends, precious(file) == "", inBackupFolder(file):
		return ""
	}
	return "overwrites " + precious(file)
}

// Redirecting says why a redirection is hard to undo, or nothing if it is not.
func Redirecting(h shell.Hazard) string {
	if h.IsInput && !disposable(path.Clean(h.File)) {
		return "empties the file before the command reads it"
	}
	if h.File != "" && h.Folder != "" && isRelative(h.File) {
		h.File = path.Join(h.Folder, h.File)
	}
	return Overwriting(h.File, h.Appends)
}

// precious says what a single file is, if its loss is hard to undo.
func precious(p string) string {
	switch {
	case vitalFile(p):
		return "a file that the system needs to boot or to let people in"
	case disposable(p) || isCopy(p):
	case secretfile.Is(strings.TrimRight(p, "*")), keyStores().MatchString(p), strings.Contains(path.Dir(p), "/.") && secretfile.Suggests(p):
		return "a file that holds secrets"
	case databaseEnds[path.Ext(strings.TrimRight(p, "*"))] || stateFolders().MatchString(p):
		return "a file that holds a database or a service's data"
	}
	return ""
}

var backupWords, earlierWords = set("bak bkp"), set("orig prev before")

// saysBackup reports whether a name or a path has a word that can only mean a backup.
func saysBackup(text string) bool {
	return strings.Contains(strings.ToLower(text), "backup") || hasAny(parts(text), backupWords)
}

// namesBackup is saysBackup, with the words that mark an earlier version of a file.
func namesBackup(text string) bool { return saysBackup(text) || hasAny(parts(text), earlierWords) }

// isCopy reports whether a file's own name shows that it is not the live one.
func isCopy(p string) bool {
	name := path.Base(p)
	return namesBackup(name) || strings.Contains(name, "$(") || strings.HasPrefix(path.Ext(name), ".20") ||
		slices.ContainsFunc(parts(name), list("old new save copy").has)
}

// isBackupOf reports whether a path is a file's own, with an ending such as .bak, .1 or ~.
func isBackupOf(file, p string) bool {
	ending, ok := strings.CutPrefix(p, file)
	numbered := strings.TrimRight(ending, "0123456789") == "." && path.Ext(file) != ".so" // a library's number is its version
	if strings.Contains(ending, "$(") {
		return ok && strings.Contains(ending, "$(date")
	}
	return ok && !strings.Contains(ending, "/") && (ending == "~" || numbered || isCopy(ending))
}

// backupFolder allows only a date or an occasion after the word. A name like old or backup-service may be a live site's.
var backupFolder = lazyregexp.New(`(?i)(backups?|(^|[^a-z])(bak|bkp))([-_.](pre|before)[-_]\w+)?[^a-z/]*(\$[^/]*)?/`)

// inBackupFolder reports whether a file is plainly in a folder of backups. An account may be named backup, too.
func inBackupFolder(p string) bool {
	return backupFolder().MatchString(p) && !strings.Contains(p, "/.ssh/")
}

// disposable reports whether a path plainly holds temporary files, caches, dependencies, build output or logs.
func disposable(p string) bool {
	if vitalTree(p) && folderOf(p) != "/tmp" && folderOf(p) != "/var/tmp" || p == "/tmp" || p == "/var/tmp" {
		return false
	}
	p = strings.ToLower(p)
	if stateFolders().MatchString(p) {
		return strings.HasSuffix(p, "-json.log") || strings.HasSuffix(p, ".pid") || strings.HasSuffix(p, ".sock") || strings.Contains(path.Base(p), "lock")
	}
	if name := path.Base(p); disposableEnds[path.Ext(strings.TrimRight(name, "*"))] || strings.Contains(name, ".log.") || name == "_site" || name == "*~" || name == "*.bak" || name == "core.*" {
		return true
	}
	if slices.ContainsFunc(disposablePaths, func(part string) bool { return strings.Contains("/"+p+"/", part) }) {
		return true
	}
	names := strings.Split(p, "/")
	for i, name := range slices.Backward(names) {
		switch bare := strings.Trim(name, "._*"); {
		case i == 2 && names[1] == "home", i > 0 && list("uploads backups").has(name) && names[1] != "tmp":
			return false
		case ambiguousFolders[bare] && slices.Contains(names[i:], "data"):
		case list("build dist deps").has(name) && slices.Contains(names[i:], "data") && dataTrees().MatchString(strings.Join(names[:i], "/")):
			// Outside a project, as in /srv/build, the name may be a service's.
		case hasAny(parts(name), disposableParts), disposableFolders[bare], disposableDotFolders[strings.Trim(name, "*")]:
			return true
		case i > 0 && names[i-1] == "releases" && name != "current" && !isGlob(name) && !strings.Contains(name, "$"):
			return true // one of the builds that a deploy tool keeps
		}
	}
	return false
}

func isGlob(p string) bool { return strings.ContainsAny(p, "*?[") }

func disk(p string) bool { return strings.HasPrefix(p, "/dev/") && disks().MatchString(p) }

func vitalFile(p string) bool { return vitalFiles().MatchString(p) }

func systemTree(p string) bool { return systemTrees().MatchString(folderOf(p)) }

func vitalTree(p string) bool {
	folder := folderOf(p)
	// With the variable unset, "$dir"/* is /*.
	unsetRoot := folder != p && strings.HasPrefix(folder, "$") && !strings.ContainsAny(folder, "/(")
	return unsetRoot || systemTree(p) || homeTrees().MatchString(folder) || dataTrees().MatchString(folder)
}

// folderOf takes everything in a folder for the folder.
func folderOf(p string) string {
	if base := path.Base(p); base == "*" || base == ".*" || base == ".[!.]*" || base == ".??*" {
		return path.Dir(p)
	}
	return p
}

func isRelative(p string) bool { return p != "" && strings.IndexAny(p, "-/~${") != 0 }

// inFolder spells out a call's words like *, ./x and $PWD, where the folder is known.
// For a program whose operands are all paths, it takes plain names too.
func inFolder(folder string, allPaths bool, words []shell.Word) []shell.Word {
	words = slices.Clone(words)
	for i, w := range words {
		text := strings.Replace(w.Text, "$PWD", ".", 1)
		if i > 0 && folder != "" && (text == "*" || strings.HasPrefix(text, ".") || allPaths && isRelative(text)) {
			if words[i].Text = path.Join(folder, text); isFolder(text) && words[i].Text != "/" {
				words[i].Text += "/"
			}
		}
	}
	return words
}

// isFolder reports whether a path is written as only a folder can be.
func isFolder(p string) bool { return strings.HasSuffix(p, "/") || list(". .. ~").has(path.Base(p)) }

// isLikelyFolder reports whether the target of a copy, which has no slash at its end, is more likely a live folder than the file's new name.
func isLikelyFolder(target, file string) bool {
	name := path.Base(target)
	plain := name == ".ssh" || path.Dir(target) == "/var/www" || // a site's folder is named for its domain
		!strings.Contains(name, ".") && path.Dir(target) != path.Dir(file)
	if !plain || !liveFolders().MatchString(target) || list("/etc/default /etc/sysconfig").has(path.Dir(target)) {
		return false
	}
	return !isCopy(target) && !hasAny(parts(target), storeWords) && !slices.Contains(parts(name), strings.TrimPrefix(path.Ext(file), "."))
}

var storeWords = set("archive archives dump dumps export exports snapshot snapshots")

func namesWholeFolder(w shell.Word) bool {
	base := path.Base(folderOf(path.Clean(strings.Replace(w.Text, "$PWD", ".", 1))))
	return w.Text != "" && (base == "." || base == "..")
}

func anyPath(is func(string) bool) func([]shell.Word) bool {
	return func(args []shell.Word) bool {
		return slices.ContainsFunc(args, func(w shell.Word) bool { return slices.ContainsFunc(spellings(w), is) })
	}
}

func lastPath(is func(string) bool) func([]shell.Word) bool {
	return func(args []shell.Word) bool { return len(args) > 0 && anyPath(is)(args[len(args)-1:]) }
}

// Compiled late, since a long count slows the start of every command.
var braces = lazyregexp.New(`^([^{]{0,64})\{([^{}]+)\}([^{]{0,64})$`)

// spellings gives the clean paths that a word shows, through one pair of braces.
func spellings(w shell.Word) []string {
	paths := alternatives(w)
	for i, p := range paths {
		paths[i] = path.Clean(p)
	}
	return paths
}

// alternatives gives the texts that a word shows, through one pair of braces.
func alternatives(w shell.Word) []string {
	if w.Kind == shell.Many {
		if m := braces().FindStringSubmatch(w.Text); m != nil {
			var texts []string
			for item := range strings.SplitSeq(m[2], ",") {
				texts = append(texts, m[1]+item+m[3])
			}
			return texts
		}
	}
	return []string{w.Text}
}

// expandBraces gives each of a word's alternatives a word of its own.
func expandBraces(words []shell.Word) []shell.Word {
	expanded := make([]shell.Word, 0, len(words))
	for _, w := range words {
		for _, w.Text = range alternatives(w) {
			expanded = append(expanded, w)
		}
	}
	return expanded
}
