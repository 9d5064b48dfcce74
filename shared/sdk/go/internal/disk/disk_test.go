package disk

import (
	"bytes"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"
)

var (
	quiet = slog.New(slog.DiscardHandler)
	saved = []Result{
		{"jetjob.callback.billing.0", []byte(`{"attempt":"0-1-0-1","message":"对账\n完成"}`)},
		{"jetjob.callback.billing.1", []byte(`{"attempt":"1-2-0-1"}`)},
	}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func leftBehind(t *testing.T) *Dir {
	dir := &Dir{Path: t.TempDir()}
	must(t, dir.Open("billing", "one", "old", quiet))
	must(t, dir.Save(0, saved))
	return dir
}

func TestAFileTornAtAnyByteGivesItsWholeLines(t *testing.T) {
	file := leftBehind(t).file(0)
	contents, err := os.ReadFile(file)
	must(t, err)
	for length := len(contents) - 1; length >= 0; length-- {
		must(t, os.Truncate(file, int64(length)))
		found := Predecessor{Results: []Result{}}
		must(t, found.read(file, quiet))
		if whole := max(bytes.Count(contents[:length+1], []byte("\n"))-1, 0); !reflect.DeepEqual(found.Results, saved[:whole]) {
			t.Errorf("cut at %d: %s", length, found.Results)
		}
	}
}

func TestResultsOfAnotherClusterAreLeftAlone(t *testing.T) {
	path := leftBehind(t).Path
	moved, back := &Dir{Path: path}, &Dir{Path: path}
	must(t, moved.Open("billing", "two", "moved", quiet))
	must(t, moved.ForgetPredecessors())
	must(t, back.Open("billing", "one", "back", quiet))
	if len(moved.Predecessors) != 0 || len(back.Predecessors) != 1 || !reflect.DeepEqual(back.Predecessors[0].Results, saved) {
		t.Errorf("%v, and then %v", moved.Predecessors, back.Predecessors)
	}
}

func TestANewerFileIsRefusedByName(t *testing.T) {
	old := leftBehind(t)
	must(t, os.WriteFile(old.file(0), []byte("{\"format\":2}\n"), fileMode))
	err := (&Dir{Path: old.Path}).Open("billing", "one", "new", quiet)
	if err == nil || !strings.Contains(err.Error(), old.file(0)+" was written in format 2") {
		t.Error(err)
	}
}

func TestOneExecutorHoldsADirectoryAtATime(t *testing.T) {
	first, err := Lock(t.TempDir())
	must(t, err)
	if _, err := Lock(first.Path); err == nil || !strings.Contains(err.Error(), "another executor") {
		t.Error(err)
	}
	first.Unlock()
	second, err := Lock(first.Path)
	must(t, err)
	second.Unlock()
}
