package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/pkg/sftp"

	"cofre/sshexec"
)

// findServer starts OpenSSH's sftp-server, which is not on the PATH.
const findServer = `for dir in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec /usr/lib /usr/local/libexec; do ` +
	`[ -x $dir/sftp-server ] && exec $dir/sftp-server; done; exit 127`

var (
	errNoSFTP    = errors.New("the server does not speak SFTP to this account, which may be tied to one command, or whose password may have expired")
	errSFTPEnded = errors.New("the server's SFTP service ended, or sent an invalid reply")
	errRefused   = errors.New("the server refused, and SFTP does not tell why")
)

// A session is one SFTP conversation, on a channel of its own.
type session struct {
	*sftp.Client
	process *process
	creates *privateCreates
	links   *linkWatcher
}

// dial starts a session that lasts until sessionCtx ends. dialCtx cancels only the start.
// An extra session starts only if an open connection has room for it.
func (s Server) dial(sessionCtx, dialCtx context.Context, extra bool) (session, error) {
	command := sshexec.Command{Line: "sftp", Subsystem: true}
	if s.Sudo != nil {
		command = s.script(findServer)
	}
	command.Optional = extra
	p := s.start(sessionCtx, command, "")
	defer context.AfterFunc(dialCtx, func() { p.cancel(context.Cause(dialCtx)) })()

	creates, links := &privateCreates{WriteCloser: p.stdin}, &linkWatcher{from: p.stdout}
	client, err := sftp.NewClientPipe(links, creates, sftp.UseConcurrentWrites(true))
	if err != nil {
		return session{}, p.failure(errNoSFTP)
	}
	return session{client, p, creates, links}, nil
}

// end gives the server time to exit by itself, so that the connection can be reused.
func (s session) end() {
	s.process.stdin.Close()
	select {
	case <-s.process.done:
	case <-time.After(cleanupTimeout):
	}
	_ = s.process.stop(errSFTPEnded) // the work is done, so the error does not matter
	s.Close()
}

// translateError separates the server's refusals and io.EOF from a broken session.
func (s session) translateError(path string, err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, sftp.ErrSSHFxConnectionLost) {
		switch status, refused := errors.AsType[*sftp.StatusError](err); {
		case errors.Is(err, fs.ErrNotExist):
			return &PathError{path, syscall.ENOENT}
		case errors.Is(err, fs.ErrPermission):
			return &PathError{path, syscall.EACCES}
		case refused && status.FxCode() == sftp.ErrSSHFxOpUnsupported:
			return &PathError{path, errors.ErrUnsupported}
		case refused:
			return &PathError{path, errRefused}
		case errors.Is(err, fs.ErrClosed): // a step that came after a failed copy closed its file
			return err
		case errors.Is(err, io.EOF):
			return io.EOF
		}
	}
	return s.process.failure(errSFTPEnded)
}
