// Package plugin holds what teaches a coding agent to use cofre. Its folder is also a Claude Code plugin.
package plugin

import (
	"embed"
	"io/fs"
)

// Instructions are for CLAUDE.md and AGENTS.md, since a client may not show a skill's description.
const Instructions = "## Servers\n\n" +
	"To reach a server, use the cofre skill: `cofre-lista` lists the names, and `cofre-ssh NAME \"COMMAND\"` runs a command.\n" +
	"It also uses database passwords and API tokens for you; `cofre-lista --all` lists those.\n" +
	"Never ask for a password, a key or a token, and never use `ssh` or `sshpass` in its place. If cofre refuses a command, says that\n" +
	"it waits for approval or that the vault is locked, tell the user and do not work round it.\n"

//go:embed skills/cofre/SKILL.md skills/cofre/references
var files embed.FS

// Skill is the Agent Skill's folder.
var Skill, _ = fs.Sub(files, "skills/cofre") // fails only for a malformed name
