package disk

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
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

func locked(t *testing.T, path string) *Dir {
	t.Helper()
	dir, err := Lock(path)
	must(t, err)
	return dir
}

// visit leaves results as an instance that has ended.
func visit(t *testing.T, path, cluster, instance string, results []Result) *Dir {
	t.Helper()
	dir := locked(t, path)
	defer dir.Unlock()
	must(t, dir.Open("billing", cluster, instance, quiet))
	dir.Keep(0, results)
	must(t, dir.Tend())
	return dir
}

func leftBehind(t *testing.T) *Dir {
	return visit(t, t.TempDir(), "one", "old", saved)
}

func TestAFileTornAtAnyByteGivesItsWholeLines(t *testing.T) {
	file := leftBehind(t).file(0)
	contents, err := os.ReadFile(file)
	must(t, err)
	for length := len(contents) - 1; length >= 0; length-- {
		must(t, os.Truncate(file, int64(length)))
		found := Predecessor{Results: []Result{}}
		_, err := found.read(file, quiet)
		must(t, err)
		if whole := max(bytes.Count(contents[:length+1], []byte("\n"))-1, 0); !reflect.DeepEqual(found.Results, saved[:whole]) {
			t.Errorf("cut at %d: %s", length, found.Results)
		}
	}
}

func TestResultsOfAnotherClusterAreLeftAlone(t *testing.T) {
	path := leftBehind(t).Path
	moved := visit(t, path, "two", "moved", nil)
	must(t, moved.ForgetPredecessors())
	back := visit(t, path, "one", "back", nil)
	if len(moved.Predecessors) != 0 || len(back.Predecessors) != 1 || !reflect.DeepEqual(back.Predecessors[0].Results, saved) {
		t.Errorf("%v, and then %v", moved.Predecessors, back.Predecessors)
	}
}

func TestANewerFileIsRefusedByName(t *testing.T) {
	old := leftBehind(t)
	must(t, os.WriteFile(old.file(0), []byte("{\"format\":2}\n"), fileMode))
	err := locked(t, old.Path).Open("billing", "one", "new", quiet)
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

func TestWhateverIsDeletedIsMadeAgain(t *testing.T) {
	for _, deleted := range []string{"", "results", lockFile, "results/billing.one/new/000000000000.jsonl"} {
		dir := locked(t, leftBehind(t).Path)
		must(t, dir.Open("billing", "one", "new", quiet))
		dir.Keep(0, saved)
		must(t, dir.Tend())
		must(t, os.RemoveAll(filepath.Join(dir.Path, deleted)))
		must(t, dir.Tend())
		if _, err := Lock(dir.Path); err == nil {
			t.Errorf("without %q, the directory is not locked", deleted)
		}
		dir.Unlock()
		found := visit(t, dir.Path, "one", "reader", nil).Predecessors
		if len(found) != 2 || !reflect.DeepEqual(found[0].Results, saved) || !reflect.DeepEqual(found[1].Results, saved) {
			t.Errorf("without %q: %v", deleted, found)
		}
	}
}
