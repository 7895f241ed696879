package program

const (
	gitDiff flags = "-abpRsuwz -BCMU? -GS= --patch --no-patch --stat --numstat --shortstat --dirstat --summary --raw --name-only --name-status --check " +
		"--color --no-color --color-words --word-diff --unified --ignore-all-space --ignore-space-change --no-ext-diff --no-renames --relative --diff-filter="
	gitLog = gitDiff + " -0123456789gi -nL= --oneline --graph --decorate --no-decorate --all --branches --tags --remotes --reverse --merges --no-merges " +
		"--first-parent --follow --abbrev --abbrev-commit --left-right --count --pretty --format --date= --max-count= --skip= " +
		"--since= --after= --until= --before= --author= --committer= --grep="
	gitRefs flags = "--merged --no-merged --contains --points-at --color --no-color --sort= --format="
)

var git = []row{{
	names: "git", flags: "-P -C= --no-pager --no-optional-locks", unsafe: "-c= --git-dir= --work-tree=",
	verbs: []row{
		{names: "status", flags: "-sbvz -u? --short --branch --porcelain --ignored --untracked-files"},
		{names: "log show whatchanged rev-list", flags: gitLog},
		{names: "diff diff-tree", flags: gitDiff + " -r --cached --staged --quiet --exit-code --no-index --no-commit-id"},
		{names: "shortlog", flags: "-sne --all --no-merges --summary --numbered --since="},
		{names: "blame", flags: "-elsw -L= --porcelain --line-porcelain --date="},
		{names: "grep", flags: "-EFIPchilnvw -ABCe= --cached --line-number --ignore-case"},
		{names: "branch", flags: gitRefs + " -arv --all --remotes --verbose --list --show-current", check: unless("--list --contains --merged --no-merged", none)},
		{names: "tag", flags: gitRefs + " -l -n? --list", check: unless("-l --list --contains", none)},
		{names: "for-each-ref", flags: gitRefs + " --count="},
		{names: "describe", flags: "--tags --always --long --all --abbrev --exact-match --match="},
		{names: "rev-parse", flags: "-q --short --abbrev-ref --verify --show-toplevel --git-dir --is-inside-work-tree --symbolic-full-name"},
		{names: "ls-files", flags: "-cdimosz --others --modified --deleted --cached --ignored --stage --exclude-standard"},
		{names: "ls-tree", flags: "-dlrtz --name-only"},
		{names: "cat-file", flags: "-epst"},
		{names: "upload-pack upload-archive", flags: gitUpload, check: atMost(1)},
		{names: "show-ref", flags: "--heads --tags"},
		{names: "count-objects check-ignore cherry", flags: "-vH"},
		{names: "merge-base version", flags: "--is-ancestor"},
		{names: "symbolic-ref", flags: "-q --short", check: atMost(1)},
		{names: "remote", flags: "-v --verbose", bare: true, verbs: []row{{names: "get-url", flags: "--all --push"}}},
		{names: "reflog", flags: "-0123456789 -n= --date=", bare: true, verbs: []row{{names: "show", flags: gitLog}}},
		{names: "stash", verbs: []row{{names: "list", flags: gitDiff, check: none}, {names: "show", flags: gitDiff, check: operands(`[^-].*`)}}},
		{names: "worktree", verbs: []row{{names: "list", flags: "--porcelain"}}},
		{names: "submodule", bare: true, verbs: []row{{names: "status", flags: "--recursive"}}},
		{
			names: "config", ordered: true, flags: "-l --list --get --get-all --get-regexp --global --system --local --show-origin",
			check: unless("--get --get-all --get-regexp", all(atMost(1), operands(`.+\..+`))),
		},
	},
}}
