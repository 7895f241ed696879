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

// The formats. All that follow Binary are data: content that people store, and that a mask would spoil.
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
	Zip    // as a piece, its headers and directory. A zip can hold more than Walk finds, so it is sealed too
	SQLite
	SQLiteLog
	Sealed // any other archive or database file
	UTF16
)

type magicNumber struct {
	prefix string
	format Format
}

const gzipMagic = "\x1f\x8b\x08"

var magicNumbers = []magicNumber{
	{gzipMagic, Gzip},
	{"\x28\xb5\x2f\xfd", Zstd},
	{"\x50\x2a\x4d\x18", Zstd}, // a skippable frame, as pzstd writes first
	{"\x78\x01", Zlib}, {"\x78\x9c", Zlib}, {"\x78\xda", Zlib},
	{"\xfd7zXZ\x00", XZ},
	{"BZh11AY&SY", Bzip2}, {"BZh21AY&SY", Bzip2}, {"BZh31AY&SY", Bzip2}, {"BZh41AY&SY", Bzip2}, {"BZh51AY&SY", Bzip2},
	{"BZh61AY&SY", Bzip2}, {"BZh71AY&SY", Bzip2}, {"BZh81AY&SY", Bzip2}, {"BZh91AY&SY", Bzip2},
	{"H4sI", Base64}, {"KLUv/", Base64}, {"/Td6WFoA", Base64}, {"QlpoOTFBWSZTW", Base64}, // gzip, zstd, xz, bzip2 -9
	{zipMagic, Zip},
	{"SQLite format 3\x00", SQLite},
	{"\x37\x7f\x06\x82", SQLiteLog}, {"\x37\x7f\x06\x83", SQLiteLog}, {"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7", SQLiteLog},
	{"\x5d\x00\x00", Sealed},                     // lzma
	{"LZIP\x01", Sealed},                         // lzip
	{"\x04\x22\x4d\x18", Sealed},                 // lz4
	{"\x89LZO\x00", Sealed},                      // lzop
	{"\x1f\x9d", Sealed},                         // compress
	{"7z\xbc\xaf\x27\x1c", Sealed},               // 7-Zip
	{"Rar!\x1a\x07", Sealed},                     // RAR
	{"hsqs", Sealed},                             // SquashFS
	{"PACK\x00\x00\x00", Sealed},                 // git
	{"# v2 git bundle\n", Sealed},                // git
	{"# v3 git bundle\n", Sealed},                // git
	{"PGDMP\x01", Sealed},                        // pg_dump -Fc
	{"REDIS00", Sealed},                          // RDB
	{"\x6d\xe2\x99\x81", Sealed},                 // mongodump --archive
	{"XBSTCK01", Sealed},                         // xbstream
	{"\xfebin", Sealed},                          // MySQL's binary log
	{"\x03\xd9\xa2\x9a\x67\xfb\x4b\xb5", Sealed}, // KeePass
	{"\xff\xfe", UTF16}, {"\xfe\xff", UTF16},
}

var (
	// A dumpHeader marks a dump even after other text. A dumpStatement does so only at the very start.
	dumpHeader = lazyregexp.New(`^(-- (MySQL dump|MariaDB dump|phpMyAdmin SQL Dump|Adminer \d)|/\*M?!\d{5,6}|` +
		`(--\r?\n)?-- PostgreSQL database( cluster)? dump|PRAGMA foreign_keys=OFF;)`)
	dumpStatement = lazyregexp.New(`^(INSERT INTO .* VALUES|COPY .* FROM stdin;|DROP TABLE IF EXISTS |CREATE TABLE )`)
)

// Of returns the format of content that starts with head, which should be HeadSize bytes or all of it.
func Of(head []byte) Format {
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
	decoded, _ := base64.StdEncoding.AppendDecode(nil, head[:min(len(head), HeadSize)]) // the part before a fault is enough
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
		if bytes.HasPrefix(head, []byte(magic.prefix)) {
			return magic.format
		}
	}
	switch nul := bytes.IndexByte(head, 0); {
	case nul >= 0 && len(head) >= tarHead && string(head[tarHead-5:tarHead]) == "ustar":
		return Tar
	case dumpHeader().Match(head):
		return Dump
	case nul >= 0 && isUTF16(head):
		return UTF16
	// A NUL that only parts two texts, as in find -print0 and /proc/PID/environ, leaves them text.
	case nul == 0, nul > 0 && (HasBinary(head) || slices.ContainsFunc(head, IsControl)):
		return Binary
	}
	return Text
}

// utf16Evidence is how many characters show that text is UTF-16. No shorter secret is masked.
const utf16Evidence = 6

// isUTF16 reports whether head starts as Latin text does in UTF-16: every other byte is a NUL.
func isUTF16(head []byte) bool {
	if len(head) < 2*utf16Evidence {
		return false
	}
	for i, b := range head[1 : 2*utf16Evidence] {
		if (b == 0) == (head[i] == 0) || IsControl(b) {
			return false
		}
	}
	return true
}

// HasBinary reports whether content has what no text has: two NULs in a row.
func HasBinary(content []byte) bool { return bytes.Contains(content, []byte{0, 0}) }

// IsControl reports whether a byte is a control character that text does not use.
func IsControl(b byte) bool { return b != 0 && b < ' ' && (b < '\a' || b > '\r') && b != '\x1b' }

// IsData reports whether f is a dump, an archive or compressed data.
func (f Format) IsData() bool { return f > Binary }

// IsContainer reports whether Walk opens f.
func (f Format) IsContainer() bool { return f >= Tar && f <= Zip }

// IsSealed reports whether f can hide content that cofre cannot read.
func (f Format) IsSealed() bool { return f >= Zip }

// IsPacked reports whether f is an archive, compressed data or UTF-16 text, whose secrets no mask can cover.
func (f Format) IsPacked() bool { return f.IsContainer() || f >= Sealed }

// MayBeCompressed reports whether head is too short to tell if compressed data starts with it.
func MayBeCompressed(head []byte) bool {
	return slices.ContainsFunc(magicNumbers, func(magic magicNumber) bool {
		return magic.format.IsContainer() && len(head) < len(magic.prefix) && string(head) == magic.prefix[:len(head)]
	})
}
