package program

// WP-CLI takes values only after an =. It lacks --exec, --require and --ssh, which run code.
const wp flags = "--allow-root --path --url --skip-plugins --skip-themes --quiet --no-color --format --field --fields --status --role --update " +
	"--post_type --post_status --posts_per_page --search --all --extra --tables --human-readable --network --autoload --orderby --order --number"

func wpNoun(names, verbs list) row {
	return row{names: names, flags: wp, verbs: []row{{names: verbs, flags: wp}}}
}

var artisan = row{names: "artisan", flags: "-V --version", bare: true, verbs: []row{{
	names: "list about env route:list migrate:status schedule:list event:list queue:failed config:show db:show db:table horizon:status",
	flags: "-v --json --no-ansi --pending --path= --name= --method= --only=",
}}}

var web = []row{
	{names: "nginx openresty", flags: "-q", needs: "-tTvV", check: none},
	{names: "apachectl apache2ctl httpd apache2", custom: true, check: apache},
	// A configuration can load code, so it must be the server's own.
	{names: "haproxy", whole: true, flags: "-q -V -f=", needs: "-c -v -vv", check: all(none, values("-f", `/etc/haproxy/\w[\w.-]*`))},
	{names: "varnishstat", flags: "-f=", needs: "-1j", check: none},
	{names: "caddy", verbs: []row{{names: "version list-modules", check: none}}},
	{names: "certbot", verbs: []row{{names: "certificates", flags: "-d= --cert-name=", check: none}}},
	{names: "php-fpm", needs: "-timv", check: none},
	{names: "php", custom: true, check: php},
	{names: "pm2", verbs: []row{
		{names: "list ls status jlist show describe"},
		{names: "logs", flags: "--nostream --err --out --lines="},
	}},
	{names: "wp", flags: wp + " --info", bare: true, verbs: []row{
		wpNoun("core", "version is-installed check-update verify-checksums"),
		wpNoun("plugin theme", "list get status path is-active is-installed verify-checksums"),
		wpNoun("option config role menu rewrite", "list get"),
		{names: "post user comment term site", flags: wp, verbs: []row{{names: "list get", flags: wp}, wpNoun("meta", "list get")}},
		wpNoun("cache", "type"),
		{names: "db", flags: wp, verbs: []row{{names: "size tables prefix", flags: wp}, wpExport}},
		wpNoun("cli", "version info"),
		wpNoun("maintenance-mode", "status is-active"),
		{names: "cron", flags: wp, verbs: []row{wpNoun("event schedule", "list")}},
	}},
}

var apacheWords = operands("configtest|-[tSMvVl]|-D|DUMP_[A-Z_]+")

// apache starts the server unless its first word says otherwise.
func apache(c *call) {
	if len(c.operands) == 0 || !list("configtest -t -S -M -v -V -l").has(c.operands[0].Text) {
		never(c)
	}
	apacheWords(c)
}

var (
	phpScript = row{verbs: []row{artisan}}
	phpItself = row{needs: "-vmil --ini --ri=", ordered: true, check: unless("-l", none)}
)

func php(c *call) {
	if len(c.operands) > 0 && c.operands[0].MayStart("-") {
		c.apply(&phpItself, c.operands)
	} else {
		c.apply(&phpScript, c.operands)
	}
}
