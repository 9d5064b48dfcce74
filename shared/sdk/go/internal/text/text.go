// Package text fits users' text to the protocol's limits, always between characters.
package text

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
)

const lineBytes = 16 << 10

// Prefix is as much of valid text as fits in limit bytes.
func Prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:max(limit, 0)]
}

// Cut makes text valid and at most limit bytes long, ending in a mark if it was longer.
func Cut(text string, limit int) string {
	text = valid(text)
	if len(text) <= limit {
		return text
	}
	mark := fmt.Sprintf("… [cut from %d bytes]", len(text))
	return Prefix(text, limit-len(mark)) + mark
}

// Lines gives the lines of a log entry, without their endings and with long ones split. Each drawing of a
// progress bar is a line.
func Lines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.SplitSeq(strings.TrimSuffix(valid(text), "\n"), "\n") {
			line = strings.Trim(line, "\r")
			for more := true; more; more = line != "" {
				piece, _, _ := strings.Cut(Prefix(line, lineBytes), "\r")
				if !yield(piece) {
					return
				}
				line = strings.TrimLeft(line[len(piece):], "\r")
			}
		}
	}
}

func valid(text string) string {
	return strings.ToValidUTF8(text, "\uFFFD")
}
