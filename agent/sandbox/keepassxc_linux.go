package sandbox

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"cofre/internal/lazyregexp"
	"cofre/internal/paths"
)

var (
	recentSetting = lazyregexp.New(`(?m)^Last(?:Databases|OpenedDatabases|ActiveDatabase|KeyFiles)=(.*)$`)
	listItem      = lazyregexp.New(`(?:"(?:\\.|[^"\\])*"|\\.|[^,"\\])+`)
	character     = lazyregexp.New(`\\x[0-9a-f]{1,4}|\\.|[^"]`)
)

// recentFiles finds the databases and key files that keepassxc.ini remembers.
func recentFiles(settings string) []string {
	var files []string
	for _, setting := range recentSetting().FindAllStringSubmatch(settings, -1) {
		for _, item := range listItem().FindAllString(setting[1], -1) {
			units := unescape(strings.TrimSpace(item))
			if text := string(utf16.Decode(units)); strings.HasPrefix(text, "@Variant(") {
				files = append(files, variantPaths(units)...)
			} else {
				files = append(files, text)
			}
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return !filepath.IsAbs(path) || !paths.Exists(path) })
}

// unescape undoes the quoting of Qt's QSettings.
func unescape(item string) []uint16 {
	var units []uint16
	for _, c := range character().FindAllString(item, -1) {
		if c[0] != '\\' || len(c) == 1 {
			units = append(units, utf16.Encode([]rune(c))...)
		} else if code, err := strconv.ParseUint(c[2:], 16, 16); err == nil {
			units = append(units, uint16(code))
		} else if i := strings.IndexByte("0abfnrtv", c[1]); i >= 0 {
			units = append(units, uint16("\x00\a\b\f\n\r\t\v"[i]))
		} else {
			units = append(units, uint16(c[1]))
		}
	}
	return units
}

// variantPaths picks the absolute paths out of a serialized QVariant, where a
// string is its size in bytes and then UTF-16, both big-endian.
func variantPaths(units []uint16) []string {
	data := make([]byte, len(units))
	for i, unit := range units {
		data[i] = byte(unit)
	}
	var found []string
	for ; len(data) >= 6; data = data[1:] {
		size, rest := binary.BigEndian.Uint32(data), data[4:]
		if rest[0] != 0 || rest[1] != '/' || size%2 != 0 || int64(size) > int64(len(rest)) {
			continue
		}
		var path []uint16
		for pair := range slices.Chunk(rest[:size], 2) {
			path = append(path, binary.BigEndian.Uint16(pair))
		}
		found = append(found, string(utf16.Decode(path)))
	}
	return found
}
