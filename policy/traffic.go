package policy

import "cofre/policy/program"

// Traffic is what a line does with its stdin and stdout.
type Traffic struct {
	Input Input
	// Data is set if some part writes a dump, an archive or compressed data to the line's own stdout.
	Data bool
	// Protocol is set if the line is the remote end of a stock tool.
	Protocol Protocol
	// Unsupported is set if the line is a two-way program that cofre cannot carry.
	// It is a sentence that names the program and the way that works.
	Unsupported string
}

// Input is what a line does with the stdin that it is given.
type Input = program.Input

// The uses of stdin.
const (
	NoInput = program.NoInput // provably no part reads it
	MayRead = program.MayRead // it is not known whether a part reads it
	Stores  = program.Stores  // some part is sure to read it, and keeps it
	Script  = program.Script  // some part is sure to read it, and runs it
)

// Protocol is the direction in which the remote end of a stock tool moves files.
type Protocol = program.Protocol

// The directions, as the server sees them.
const (
	NoProtocol = program.NoProtocol
	Receives   = program.Receives
	Sends      = program.Sends
	Both       = program.Both
)

// TrafficOf says what a line does with its stdin and stdout.
func TrafficOf(string) Traffic { return Traffic{Input: MayRead} }
