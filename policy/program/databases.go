package program

import (
	"strings"

	"cofre/policy/shell"
)

const mysqlLogin flags = "-p? -hPSu= --password --host= --port= --socket= --user="

var databases = []row{
	{
		names: "mysql mariadb", flags: mysqlLogin + " -BENrst -D= --batch --table --vertical --silent --raw --skip-column-names --database=",
		needs: "-V -e= --execute=", sql: true, sends: true, check: all(mysqlPassword, atMost(1), queries("-e --execute")),
	},
	{names: "mysqladmin mariadb-admin", flags: mysqlLogin, sends: true, check: all(mysqlPassword, operands("status|ping|version|processlist|variables|extended-status"))},
	{
		names: "psql", flags: "-AqtwxX -dFhpPU= --csv --no-password --no-align --tuples-only --dbname= --host= --port= --username= --pset=",
		needs: "-lV -c= --list --command=", sql: true,
		sends: true, check: all(atMost(2), pgDatabase, psqlPassword, values("-P --pset", "pager=off"), queries("-c --command")),
	},
	{names: "pg_isready", flags: "-q -dhptU=", sends: true, check: pgDatabase},
	{names: "pg_lsclusters", flags: "-h"},
	{names: "rabbitmqctl", flags: "-q", verbs: []row{{
		names: "status cluster_status list_queues list_exchanges list_bindings list_connections list_channels list_consumers list_users list_vhosts",
		flags: "-q -p= --vhost=", check: operands(`\w+`),
	}}},
	{names: "redis-cli valkey-cli", ordered: true, flags: "-ahnps= --raw --no-auth-warning --scan --bigkeys --pattern=", sends: true, check: redisCommand},
}

// A database's name can be a connection string, in which sslkeylogfile names a file to write.
const pgName = `[^=]*(\?sslmode=[\w-]+)?`

var pgDatabase = all(operands(pgName), values("-d --dbname", pgName))

const (
	redisReads list = "ping info dbsize time role lastsave get mget strlen exists type ttl pttl keys scan hget hmget hgetall hkeys hlen " +
		"llen lrange lindex scard smembers sismember zcard zrange zscore xlen xrange"
	redisPairs list = "config/get client/list slowlog/get slowlog/len memory/usage memory/stats memory/doctor cluster/info cluster/nodes latency/latest " +
		"xinfo/stream xinfo/groups xinfo/consumers"
)

// redisCommand wants one, as redis-cli otherwise takes commands from stdin.
func redisCommand(c *call) {
	word := func(i int) string {
		if i >= len(c.operands) || c.operands[i].Kind != shell.Known {
			return ""
		}
		return strings.ToLower(c.operands[i].Text)
	}
	scans := len(c.operands) == 0 && c.has("--scan --bigkeys")
	if !scans && !redisReads.has(word(0)) && !redisPairs.has(word(0)+"/"+word(1)) {
		c.doubt(word(0), unproved)
	}
}
