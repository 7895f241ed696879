package program

import (
	"strings"

	"cofre/policy/shell"
)

// verbsOnly is a program whose named verbs read, with any operands.
func verbsOnly(names, verbs list, safe flags) row {
	return row{names: names, flags: safe, verbs: []row{{names: verbs, flags: safe}}}
}

// phrases is a check for a program whose operands, taken together, must match expr.
func phrases(expr string) func(*call) {
	re := anchored(expr)
	return func(c *call) {
		if text, known := shell.Join(c.operands); !known || !re().MatchString(text) {
			c.doubt(text, unproved)
		}
	}
}

// switchedOn refuses a value, such as --dry-run=0, for a flag that makes a call a rehearsal.
var switchedOn = values("--dry-run --pretend --plan", "")

const symfony flags = "-v -e= --env= --no-ansi --no-interaction --no-debug --format= --output="

// An application's own code is trusted, like its configuration.
var (
	console = verbsOnly("bin/console ./bin/console", "about list debug:router debug:container debug:config debug:dotenv doctrine:migrations:status "+
		"doctrine:migrations:list doctrine:schema:validate messenger:stats messenger:failed:show lint:container", symfony)
	magento = verbsOnly("bin/magento ./bin/magento", "list indexer:status indexer:info indexer:show-mode cache:status module:status maintenance:status "+
		"deploy:mode:show config:show setup:db:status store:list info:adminuri", symfony)
	occ = verbsOnly("occ ./occ", "status check app:list user:list user:info user:report group:list config:list config:system:get config:app:get", symfony)

	django = row{names: "manage.py ./manage.py", verbs: []row{
		{names: "showmigrations check diffsettings sqlmigrate version", flags: "-lp --list --plan --deploy --database="},
		{names: "migrate", needs: "--plan --check"},
		{names: "makemigrations collectstatic", flags: "--check --noinput --no-input", needs: "--dry-run"},
	}}
	rails = row{
		names: "rails rake bin/rails bin/rake ./bin/rails ./bin/rake", flags: "-g=",
		check: phrases(`about|routes|stats|middleware|db:version|db:migrate:status`),
	}
	prisma = row{names: "prisma", check: phrases(`migrate status|validate|version`)}
)

var applications = []row{
	console, magento, occ, django, rails, prisma,
	{names: "bundle", flags: "-v", bare: true, verbs: []row{{names: "list version", check: none}, {names: "exec", verbs: []row{rails}}}},
	{names: "npx", needs: "--no-install", verbs: []row{prisma}}, // or it may download the tool
	verbsOnly("alembic", "current history heads branches show", "-v --verbose"),
	verbsOnly("drush vendor/bin/drush", "status st core:status core:requirements pm:list pml watchdog:show ws config:get cget config:status cst "+
		"updatedb:status updbst state:get user:information queue:list", "--format= --fields= --field= --status= --type= --count= --severity="),
	verbsOnly("gitlab-ctl", "status service-list", ""),
	{names: "passenger-status passenger-memory-stats", check: none},
	{names: "jps", flags: "-lmv", check: none},
	{names: "jstat", whole: true, needs: "-gc -gcutil -gccause -class", check: operands(`\d+m?s?`)},
	{names: "jstack", flags: "-l", check: operands(`\d+`)},
	{names: "keytool", whole: true, flags: "-v -rfc -cacerts -keystore= -alias= -storepass= -file=", needs: "-list -printcert", check: none},
	{names: "a2query", flags: "-acdmsvM"},
	{names: "varnishadm", check: phrases(`status|ping|backend\.list|vcl\.list|ban\.list|param\.show( \w+)?`)},
	{names: "monit", check: phrases(`(status|summary)( [\w.-]+)?`)},
	{names: "promtool", check: phrases(`check (config|rules) [\w./-]+`)},
}

// inProject reports whether a path is the usual one of an application's own tool, such as bin/rails.
func inProject(program string) bool {
	return strings.Contains(program, "/") && programs[program] != nil
}
