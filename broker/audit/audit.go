// Package audit keeps the record of what was asked of the daemon, and how it
// went: one JSON object a line, only ever appended, in files that rotate by size.
package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"
)

// The log moves aside at maxSize, and keptFiles of the earlier ones stay.
const (
	maxSize   = 16 << 20
	keptFiles = 9
)

// An Event is a kind of record.
type Event string

// A request that is allowed has an Ended record with the same ID, unless the daemon died.
const (
	Requested Event = "request"
	Ended     Event = "end"
	// Stopped follows an Ended that had to be written before the command's end was confirmed.
	Stopped Event = "stop"
	// Answered is the owner's answer to a Request, or a wrong PIN.
	Answered Event = "answer"
	// Revealed is written before a secret leaves unmasked, by the owner's approval or by a setting.
	Revealed Event = "reveal"
	Unlocked Event = "unlock"
	Locked   Event = "lock"
)

// A Verdict is the gate's answer.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	// Ask is that of a request that left without an answer.
	Ask  Verdict = "ask"
	Deny Verdict = "deny"
)

// A Caller is the process that made a request.
type Caller struct {
	PID int `json:"pid"`
	// Program and Parent are what the processes call themselves.
	Program string `json:"program,omitempty"`
	Parent  string `json:"parent,omitempty"`
}

// A Record is one line of the log.
type Record struct {
	Time    time.Time `json:"time"`
	Event   Event     `json:"event"`
	ID      string    `json:"id,omitempty"`
	Caller  Caller    `json:"caller,omitzero"`
	Entry   string    `json:"entry,omitempty"`
	Address string    `json:"address,omitempty"`
	Command string    `json:"command,omitempty"`
	// CommandBytes is there if Command is not UTF-8, which JSON cannot hold.
	CommandBytes []byte  `json:"command_base64,omitempty"`
	Verdict      Verdict `json:"verdict,omitempty"`
	Reason       string  `json:"reason,omitempty"`
	// Request is the ID under which the owner was asked, By where they answered, and For how many seconds that lasts.
	Request string  `json:"request,omitempty"`
	By      string  `json:"by,omitempty"`
	For     float64 `json:"for,omitempty"`
	*Outcome
}

// An Outcome is how a request ended.
type Outcome struct {
	Status       int     `json:"status"`
	Milliseconds float64 `json:"ms"`
	Stdin        int64   `json:"stdin_bytes"`
	Stdout       int64   `json:"stdout_bytes"`
	Stderr       int64   `json:"stderr_bytes"`
	Masked       int     `json:"masked,omitempty"`
}

// A Log appends to the file at Path. It opens the file for each record, so
// the owner may move or delete it at any time.
type Log struct {
	Path string
	// Copy, if set, gets each record too.
	Copy io.Writer

	mu sync.Mutex
}

// Write returns once the kernel has the whole record. It does not wait for the disk.
func (l *Log) Write(record Record) error {
	record.Time = time.Now()
	if !utf8.ValidString(record.Command) {
		record.CommandBytes = []byte(record.Command)
	}
	line := bytes.NewBufferString("\n")
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	file, size, err := l.open()
	if err != nil {
		return err
	}
	text := line.Bytes()
	if !torn(file, size) {
		text = text[1:]
	}
	_, err = file.Write(text)
	if err = cmp.Or(err, file.Close()); err == nil && l.Copy != nil {
		_, _ = l.Copy.Write(line.Bytes()[1:])
	}
	return err
}

func (l *Log) open() (file *os.File, size int64, err error) {
	info, err := os.Stat(l.Path)
	switch {
	case err != nil:
		err = os.MkdirAll(filepath.Dir(l.Path), 0o700)
	case info.Size() >= maxSize:
		err = l.rotate()
	default:
		size = info.Size()
	}
	if err != nil {
		return nil, 0, err
	}
	file, err = os.OpenFile(l.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	return file, size, err
}

func (l *Log) rotate() error {
	for n := keptFiles - 1; n > 0; n-- {
		if err := os.Rename(rotated(l.Path, n), rotated(l.Path, n+1)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Rename(l.Path, rotated(l.Path, 1))
}

func rotated(path string, n int) string { return path + "." + strconv.Itoa(n) }

// torn reports whether a crash or a full disk left the last line unfinished.
func torn(file *os.File, size int64) bool {
	last := []byte{'\n'}
	if size > 0 {
		_, _ = file.ReadAt(last, size-1)
	}
	return last[0] != '\n'
}
