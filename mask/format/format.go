// Package format tells text from data by its first bytes, and looks inside the data that it can open.
package format

import (
	"bytes"
	"encoding/base64"
	"slices"

	"cofre/internal/lazyregexp"
)

// HeadSize is how far into a stream its format shows, as for git and grep.
const HeadSize = 8000

// tarHead is how much of a tar archive shows its magic number.
const tarHead = 262

// A Format is a kind of content.
type Format int

// The formats. Their order matters, as IsData, IsContainer, MayHideContent and IsPacked test ranges.
// All that follow Binary are data: content that people store, and that a mask would spoil.
const (
	Text   Format = iota
	Binary        // of no known kind
	Dump          // a database, as SQL
	Tar
	Gzip
	Zstd
	Zlib
	XZ
	Bzip2
	Base64 // of any other data
	Zip    // as a piece, its headers and directory. A zip can hold more than Walk finds
	SQLite
	SQLiteLog
	Sealed // any other archive or database file
	UTF16
)

var (
	// A dumpHeader marks a dump even after other text. A dumpStatement does so only at the very start.
	dumpHeader = lazyregexp.New(`^(-- (MySQL dump|MariaDB dump|phpMyAdmin SQL Dump|Adminer \d)|/\*M?!\d{5,6}|` +
		`(--\r?\n)?-- PostgreSQL database( cluster)? dump|PRAGMA foreign_keys=OFF;)`)
	dumpStatement = lazyregexp.New(`^(INSERT INTO .* VALUES|COPY .* FROM stdin;|DROP TABLE IF EXISTS |CREATE TABLE )`)
)

// Of returns the format of content that starts with head, which should be at least HeadSize bytes or all of it.
func Of(head []byte) Format {
	head = head[:min(len(head), HeadSize)]
	switch f := ByHeader(head); {
	case f != Text:
		return f
	case dumpStatement().Match(head):
		return Dump
	case encodesData(head):
		return Base64
	}
	return Text
}

// shortestEncoded is the narrowest line that base64 tools write.
const shortestEncoded = 60

// encodesData reports whether head is the base64 of a dump, an archive or a database file.
func encodesData(head []byte) bool {
	decoded, _ := base64.StdEncoding.AppendDecode(nil, head) // the part before a fault is enough
	if base64.StdEncoding.EncodedLen(len(decoded)) < shortestEncoded {
		return false
	}
	// A key or a token starts with a short magic number by chance.
	return Of(decoded).IsData() && !slices.ContainsFunc(magicNumbers, func(magic magicNumber) bool {
		return len(magic.prefix) < 4 && bytes.HasPrefix(decoded, []byte(magic.prefix))
	})
}

// ByHeader is Of, but takes SQL for a dump only if it has a dump's header.
func ByHeader(head []byte) Format {
	for _, magic := range magicNumbers {
		if magic.starts(head) {
			return magic.format
		}
	}
	switch {
	case isTar(head) && slices.Contains(head, 0):
		return Tar
	case dumpHeader().Match(head):
		return Dump
	case isLatinUTF16(head):
		return UTF16
	case HasBinary(head):
		return Binary
	}
	return Text
}

// HasBinary reports whether content has a NUL and a control character. NULs alone leave text
// text, as in find -print0, /proc/PID/environ, and a log that was truncated while it was open.
func HasBinary(content []byte) bool {
	return bytes.IndexByte(content, 0) >= 0 && slices.ContainsFunc(content, IsControl)
}

// MayBeStored reports whether text may be a part of a binary file: it has binary bytes, or is padded with NULs.
func MayBeStored(text []byte) bool {
	if bytes.IndexByte(text, 0) < 0 { // the usual case, in one pass
		return false
	}
	return HasBinary(text) || bytes.Contains(text, []byte("\x00\x00\x00\x00"))
}

// IsControl reports whether a byte is a control character that text does not use.
func IsControl(b byte) bool { return b != 0 && b < ' ' && (b < '\a' || b > '\r') && b != '\x1b' }

// IsText reports whether f is text that a mask can stand in.
func (f Format) IsText() bool { return f == Text || f == Dump }

// IsData reports whether f is a dump, an archive or compressed data.
func (f Format) IsData() bool { return f > Binary }

// IsContainer reports whether Walk opens f.
func (f Format) IsContainer() bool { return f >= Tar && f <= Zip }

// MayHideContent reports whether f can hide content that cofre cannot read.
func (f Format) MayHideContent() bool { return f >= Zip }

// IsPacked reports whether f is an archive, compressed data or UTF-16 text, whose secrets no mask can cover.
func (f Format) IsPacked() bool { return f.IsContainer() || f >= Sealed }
