package text

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestACutIsVisibleAndKeepsCharactersWhole(t *testing.T) {
	if got := Cut(strings.Repeat("账", 100), 64); got != strings.Repeat("账", 13)+"… [cut from 300 bytes]" {
		t.Error(got)
	}
}

func TestLinesLoseTheirEndingsAndOddBytes(t *testing.T) {
	for entry, want := range map[string][]string{"": {""}, "a\n": {"a"}, "a\r\n\ngbk \xd6\xd0 b": {"a", "", "gbk \uFFFD b"}} {
		if got := slices.Collect(Lines(entry)); !slices.Equal(got, want) {
			t.Errorf("%q: %q", entry, got)
		}
	}
}

func TestALongLineIsSplitBetweenCharacters(t *testing.T) {
	for _, prefix := range []string{"", "a", "ab", "abc"} {
		line := prefix + strings.Repeat("账😀", 10_000)
		pieces := slices.Collect(Lines(line))
		isWrong := func(piece string) bool { return len(piece) > lineBytes || !utf8.ValidString(piece) }
		if len(pieces) != 5 || strings.Join(pieces, "") != line || slices.ContainsFunc(pieces, isWrong) {
			t.Errorf("after %q: %d pieces", prefix, len(pieces))
		}
	}
}
