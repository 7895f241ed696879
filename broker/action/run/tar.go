package run

import (
	"context"
	"path"
	"slices"
	"strings"

	"cofre/broker/gate"
	"cofre/policy"
	"cofre/policy/program"
	"cofre/policy/shell"
	"cofre/vault"
)

const unreadArchive = "cofre cannot tell which files tar would overwrite, because it cannot read the whole archive first"

// planTar has the gate read the names in the archive on stdin.
func (c *Command) planTar(plan *gate.Plan) {
	upload := c.traffic.Upload
	plan.Input, plan.KeepTarName = max(plan.Input, gate.StoredInput), sensitiveMember(upload)
	if !c.Request.Each {
		return
	}
	// One question must cover all servers before any is reached, so each protected file is taken to exist.
	plan.TarIntents = func(entry *vault.Entry, archive gate.Tar) (intents []policy.Intent) {
		for _, name := range slices.Sorted(slices.Values(archive.Names)) {
			if !strings.HasSuffix(name, "/") && protects(entry, name, c.Request.Sudo) {
				intents = append(intents, replaceIntent(name, c.Request.Sudo))
			}
		}
		if why := whyUnchecked(upload, archive); why != "" {
			intents = append(intents, policy.Unchecked{Why: why})
		}
		return intents
	}
}

// tar runs a line that extracts its stdin, once the policy allows the files that it would replace.
func (s *Server) tar(ctx context.Context, line string, upload *program.Upload, streams gate.Streams) (gate.Exit, error) {
	files := make([]incoming, len(streams.Tar.Names))
	for i, member := range streams.Tar.Names {
		files[i].path, files[i].isDir = strings.CutSuffix(member, "/")
	}
	upload.Unsure = upload.Unsure || s.root && strings.Contains(line, "~") // root's home is not where the line starts
	err := s.allowReplacing(ctx, upload, files)
	if why := whyUnchecked(upload, streams.Tar); err == nil && why != "" {
		err = s.allowUnchecked(ctx, why)
	}
	if err != nil {
		return gate.Exit{}, s.NotStarted(err)
	}
	return s.RunLine(ctx, line, streams)
}

// whyUnchecked says why an archive's names do not tell which files tar writes. It returns "" if they do.
func whyUnchecked(upload *program.Upload, archive gate.Tar) string {
	switch {
	case archive.Unread:
		return unreadArchive
	case upload.Has("--transform --xform"):
		return "cofre cannot tell which files tar would overwrite, because --transform renames them"
	}
	return ""
}

// sensitiveMember returns a gate.Plan's KeepTarName. It gives the path that tar would write, if that path is sensitive.
func sensitiveMember(upload *program.Upload) func(name string) string {
	return func(name string) string {
		parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
		if len(parts) <= upload.Strip || !isChosen(upload, name) {
			return ""
		}
		file := path.Join(upload.Target, path.Join(parts[upload.Strip:]...))
		if upload.Has("-P --absolute-names") && path.IsAbs(name) && upload.Strip == 0 {
			file = path.Clean(name)
		}
		switch {
		case !isSensitive(file):
			return ""
		case strings.HasSuffix(name, "/"):
			return file + "/"
		}
		return file
	}
}

// isChosen reports whether tar's operands may select a member.
func isChosen(upload *program.Upload, name string) bool {
	if len(upload.Members) == 0 || upload.StrangeFlag || upload.Has("-T --files-from") {
		return true
	}
	return slices.ContainsFunc(upload.Members, func(w shell.Word) bool {
		return w.Kind != shell.Known || strings.ContainsAny(w.Text, "*?[") || path.Clean(w.Text) == "." ||
			strings.HasPrefix(path.Clean(name)+"/", path.Clean(w.Text)+"/")
	})
}
