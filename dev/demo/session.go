package main

import (
	"io"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"cofre/dev/testrig"
)

// session runs one command for a client, as in RFC 4254, section 6.
type session struct {
	channel ssh.Channel
	home    *testrig.Home
	pid     int // also names the command's process group
	waiting sync.WaitGroup
	ended   atomic.Bool
}

func (s *session) serve(requests <-chan *ssh.Request) {
	for request := range requests {
		var arg struct{ Text string }
		valid := ssh.Unmarshal(request.Payload, &arg) == nil
		switch {
		case valid && request.Type == "exec" && s.pid == 0:
			s.exec(request, arg.Text)
		case valid && request.Type == "signal":
			s.signal(unix.SignalNum("SIG" + arg.Text))
		default:
			_ = request.Reply(false, nil)
		}
	}
	s.signal(syscall.SIGKILL)
	s.waiting.Wait()
}

func (s *session) exec(request *ssh.Request, command string) {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = s.home.Dir, s.home.Env()
	cmd.Stdout, cmd.Stderr = s.channel, s.channel.Stderr()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// With cmd.Stdin, Wait would wait for input that the command never reads.
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	_ = request.Reply(err == nil, nil)
	if err != nil {
		return
	}
	s.pid = cmd.Process.Pid
	go func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, s.channel)
	}()
	s.waiting.Go(func() {
		defer s.channel.Close()
		_ = cmd.Wait() // the status tells
		s.ended.Store(true)
		s.report(cmd.ProcessState.Sys().(syscall.WaitStatus))
	})
}

func (s *session) signal(signal syscall.Signal) {
	if s.pid != 0 && !s.ended.Load() {
		_ = syscall.Kill(-s.pid, signal)
	}
}

func (s *session) report(status syscall.WaitStatus) {
	kind, payload := "exit-status", ssh.Marshal(struct{ Status uint32 }{uint32(status.ExitStatus())})
	if status.Signaled() {
		kind, payload = "exit-signal", ssh.Marshal(struct {
			Signal            string
			CoreDumped        bool
			Message, Language string
		}{Signal: strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")})
	}
	_, _ = s.channel.SendRequest(kind, false, payload)
}
