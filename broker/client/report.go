package client

import (
	"time"

	"cofre/broker/wire"
	"cofre/internal/fault"
)

// A Report is a result in the form that programs get it, as JSON.
type Report struct {
	Name         string    `json:"name"`
	Status       int       `json:"status"`
	Ran          fault.Ran `json:"ran"`
	Signal       string    `json:"signal,omitempty"`
	Error        string    `json:"error,omitempty"`
	Masked       int       `json:"masked,omitempty"`
	Milliseconds int64     `json:"ms"`
}

// NewReport describes the result of a request to the entry called name.
func NewReport(name string, result wire.Result, started time.Time) Report {
	return Report{
		Name: name, Status: result.Status(), Ran: result.Ran(), Signal: result.Signal,
		Error: fault.Message(result.Err()), Masked: result.Masked, Milliseconds: time.Since(started).Milliseconds(),
	}
}
