package proxy

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cofre/broker/wire"
)

// killDelay is how long a command that is cut off has to end by itself.
const killDelay = 2 * time.Second

// A command is the local program, while it runs.
type command struct {
	process *os.Process
	exited  chan struct{}
}

// start runs a program, and sends its output and then its exit as frames.
func start(argv, environment []string, frames *wire.Conn) (*command, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin = environment, os.Stdin
	var copies sync.WaitGroup
	for kind, output := range map[wire.Kind]*io.Writer{wire.Stdout: &cmd.Stdout, wire.Stderr: &cmd.Stderr} {
		// With pipes of its own, Wait sees the exit even while a background process keeps one open.
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer write.Close()
		*output = write
		copies.Go(func() {
			defer read.Close()
			_, _ = io.Copy(frameWriter{frames, kind}, read) // a failure is the daemon's, whose result tells of it
		})
	}

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2)
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // so that a closed stdout is an error, and all is cleaned up
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &command{process: cmd.Process, exited: make(chan struct{})}
	go c.forward(signals)
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(c.exited)
		copies.Wait()
		_ = frames.Send(wire.Encode(wire.Done, exitOf(cmd.ProcessState)))
	}()
	return c, nil
}

type frameWriter struct {
	frames *wire.Conn
	kind   wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) {
	return len(p), w.frames.Send(wire.Frame{Kind: w.kind, Payload: p})
}

// forward passes signals on, except those that the terminal has sent to the command too.
func (c *command) forward(signals <-chan os.Signal) {
	for s := range signals {
		if s != unix.SIGINT && s != unix.SIGQUIT || !inForeground() {
			_ = c.process.Signal(s)
		}
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

func exitOf(state *os.ProcessState) wire.Result {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return wire.Result{Exit: 128 + int(status.Signal()), Signal: strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")}
	}
	return wire.Result{Exit: state.ExitCode()}
}

// end stops a command that is still running, since its output can no longer be masked.
func (c *command) end() {
	_ = c.process.Signal(unix.SIGTERM)
	defer time.AfterFunc(killDelay, func() { _ = c.process.Kill() }).Stop()
	<-c.exited
}
