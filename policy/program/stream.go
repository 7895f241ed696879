package program

// Input is what is done with stdin. A greater one outweighs a lesser one.
type Input int

// The uses of stdin.
const (
	NoInput Input = iota // it is provably not read
	MayRead              // it is not known whether it is read
	Stores               // it is sure to be read, and is kept
	Script               // it is sure to be read, and is run
)

// Protocol is the direction in which the remote end of a stock tool moves files.
type Protocol int

// The directions, as the server sees them.
const (
	NoProtocol Protocol = iota
	Receives
	Sends
	Both
)
