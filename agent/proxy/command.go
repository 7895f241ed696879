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
	cmd.Env, cmd.Stdin, cmd.SysProcAttr = environment, os.Stdin, endsWithParent()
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
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(s) { // as under nohup, where the command must inherit that
			signal.Notify(signals, s)
		}
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // so that a closed stdout is an error, and all is cleaned up
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &command{process: cmd.Process, exited: make(chan struct{})}
	copied := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(c.exited)
		copies.Wait()
		close(copied)
	}()
	go func() {
		c.forward(signals)
		exit := awaitOutput(exitOf(cmd.ProcessState), copied, signals)
		_ = frames.Send(wire.Encode(wire.Done, exit))
	}()
	return c, nil
}

// awaitOutput waits for the end of the output, which a process that the command
// left behind may keep open. After a signal, it waits only for killDelay.
func awaitOutput(exit wire.Result, copied <-chan struct{}, signals <-chan os.Signal) wire.Result {
	cut := exit
	if exit.Signal == "" {
		select {
		case <-copied:
			return exit
		case s := <-signals:
			cut = killedBy(s.(syscall.Signal))
		}
	}
	select {
	case <-copied:
		return exit
	case <-time.After(killDelay):
		return cut
	}
}

type frameWriter struct {
	frames *wire.Conn
	kind   wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) {
	return len(p), w.frames.Send(wire.Frame{Kind: w.kind, Payload: p})
}

// forward passes signals on until the command exits, except those that the terminal has sent to the command too.
func (c *command) forward(signals <-chan os.Signal) {
	for {
		select {
		case s := <-signals:
			if s != unix.SIGINT && s != unix.SIGQUIT || !inForeground() {
				_ = c.process.Signal(s)
			}
		case <-c.exited:
			return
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
		return killedBy(status.Signal())
	}
	return wire.Result{Exit: state.ExitCode()}
}

func killedBy(s syscall.Signal) wire.Result {
	return wire.Result{Exit: 128 + int(s), Signal: strings.TrimPrefix(unix.SignalName(s), "SIG")}
}

// end stops a command that is still running, since its output can no longer be masked.
func (c *command) end() {
	_ = c.process.Signal(unix.SIGTERM)
	defer time.AfterFunc(killDelay, func() { _ = c.process.Kill() }).Stop()
	<-c.exited
}
