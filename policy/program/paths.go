package program

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"cofre/internal/secretfile"
	"cofre/policy/shell"
)

var (
	systemTrees = anchored(`/|/(bin|boot|dev|etc|home|lib|lib32|lib64|proc|sbin|sys|usr|var)|/usr/(bin|sbin|lib|lib64|share|local)|/var/lib|/etc/(ssh|pam\.d|systemd|sudoers\.d)|/boot/.*`)
	dataTrees   = anchored(`(~\w*|/root|/home/[^/]+)(/\.ssh)?|/(opt|srv|data|mnt|media)|/var/(www|log|backups|mail|spool)|` +
		`/var/lib/(mysql|postgresql|pgsql|mongodb|redis|docker|docker/volumes|etcd|dpkg|rpm)|/var/lib/(mysql|postgresql)/[\w-]+(/main)?`)
	vitalFiles = anchored(`(.*/)?(authorized_keys2?|\.ssh/(auth\w*)?\*)|/etc/(passwd|shadow|group|sudoers|fstab|ssh/sshd_config|ssh/ssh_host_.*)`)
	disks      = anchored(`/dev/((sd|vd|xvd|hd)[a-z*]|nvme|mmcblk|md|dm-|mapper/|disk/|vg|\$).*`)

	// With the variable unset, "$dir"/* is /*.
	unsetRoot = anchored(`\$\w+/\*`)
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
	case appends:
	case vitalFile(file):
		return locksOut
	case secretfile.Is(file):
		return "destroys a file that holds secrets"
	}
	return ""
}

func disk(p string) bool { return disks.MatchString(p) }

func vitalFile(p string) bool { return vitalFiles.MatchString(p) }

func systemTree(p string) bool { return systemTrees.MatchString(folderOf(p)) }

func vitalTree(p string) bool {
	return systemTree(p) || dataTrees.MatchString(folderOf(p)) || unsetRoot.MatchString(p)
}

func emptiesSystemTree(p string) bool { return folderOf(p) != p && systemTree(p) }

// folderOf takes everything in a folder for the folder.
func folderOf(p string) string {
	if base := path.Base(p); base == "*" || base == ".*" || base == ".[!.]*" || base == ".??*" {
		return path.Dir(p)
	}
	return p
}

// inFolder spells out words like *, ./x and $PWD, where the folder is known.
// For a program whose operands are all paths, it takes plain names too.
func inFolder(folder string, allPaths bool, args []shell.Word) []shell.Word {
	if folder == "" {
		return args
	}
	args = slices.Clone(args)
	for i, w := range args {
		text := strings.Replace(w.Text, "$PWD", ".", 1)
		if text == "*" || strings.HasPrefix(text, ".") || allPaths && text != "" && strings.IndexAny(text, "-/~${") != 0 {
			args[i].Text = path.Join(folder, text)
		}
	}
	return args
}

// namesSibling is for a word like ../app.old, which would name nothing after a cd that failed.
func namesSibling(w shell.Word) bool {
	return strings.HasPrefix(w.Text, "../") && !strings.ContainsAny(path.Base(w.Text)[:1], "*.")
}

func anyPath(is func(string) bool) func([]shell.Word) bool {
	return func(args []shell.Word) bool {
		return slices.ContainsFunc(args, func(w shell.Word) bool { return slices.ContainsFunc(spellings(w), is) })
	}
}

// Compiled late, since a long count slows the start of every command.
var braces = regexp.MustCompile(`^([^{]{0,64})\{([^{}]*)\}([^{]{0,64})$`)

// spellings gives the clean paths that a word shows, through one pair of braces.
func spellings(w shell.Word) []string {
	if w.Kind == shell.Many {
		if m := braces.FindStringSubmatch(w.Text); m != nil {
			var paths []string
			for item := range strings.SplitSeq(m[2], ",") {
				paths = append(paths, path.Clean(m[1]+item+m[3]))
			}
			return paths
		}
	}
	return []string{path.Clean(w.Text)}
}
