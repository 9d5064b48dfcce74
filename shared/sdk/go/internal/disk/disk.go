// Package disk is the data directory, laid out as the Rust SDK's is, so that either can succeed the other:
//
//	executor.lock
//	results/APP.CLUSTER/INSTANCE/N.jsonl    {"format":1}, then one result to a line
//
// An instance's folder exists from its start, so that its successor knows whom it replaces.
package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	fileFormat = 1
	// Results may quote private data.
	folderMode = 0o700
	fileMode   = 0o600
)

type header struct {
	Format int `json:"format"`
}

// Result is a report, as JSON, with the subject that it goes to.
type Result struct {
	Callback string          `json:"callback"`
	Report   json.RawMessage `json:"report"`
}

// Predecessor is an earlier instance on this directory, and so a dead one.
type Predecessor struct {
	Instance string
	Results  []Result
	active   time.Time
}

// Dir holds the directory's lock.
type Dir struct {
	Path string
	// Predecessors are known after [Dir.Open], newest first.
	Predecessors []Predecessor

	lock   *os.File
	folder string
}

func Lock(path string) (*Dir, error) {
	if err := os.MkdirAll(path, folderMode); err != nil {
		return nil, unusable(path, err)
	}
	lock, err := os.OpenFile(filepath.Join(path, "executor.lock"), os.O_CREATE|os.O_RDWR, fileMode)
	if err != nil {
		return nil, unusable(path, err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another executor is using the data directory %s: give this one another data directory or name", path)
		}
		return nil, unusable(path, err)
	}
	return &Dir{Path: path, lock: lock}, nil
}

func (d *Dir) Unlock() {
	// Closing is not enough while a child process is between fork and exec.
	_ = syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN)
	d.lock.Close()
}

// Open reads what earlier instances left for this app and cluster, and makes this one's folder.
func (d *Dir) Open(app, cluster, instance string, logger *slog.Logger) error {
	all := filepath.Join(d.Path, "results")
	ours := filepath.Join(all, app+"."+cluster)
	d.folder = filepath.Join(ours, instance)
	if err := os.MkdirAll(d.folder, folderMode); err != nil {
		return unusable(d.Path, err)
	}
	if err := errors.Join(syncFolder(ours), syncFolder(all), syncFolder(d.Path)); err != nil {
		return unusable(d.Path, err)
	}
	files, _ := fs.Glob(os.DirFS(all), "*/*/*.jsonl")
	if slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, app+"."+cluster+"/") }) {
		logger.Warn("results that belong to another cluster or app are set aside", "path", all)
	}

	folders, err := os.ReadDir(ours)
	if err != nil {
		return unusable(d.Path, err)
	}
	for _, folder := range folders {
		if folder.IsDir() && wire.IsName(folder.Name()) && folder.Name() != instance {
			predecessor, err := readFolder(filepath.Join(ours, folder.Name()), logger)
			if err != nil {
				return unusable(d.Path, err)
			}
			d.Predecessors = append(d.Predecessors, predecessor)
		}
	}
	slices.SortFunc(d.Predecessors, func(a, b Predecessor) int { return b.active.Compare(a.active) })
	return nil
}

// Save writes and syncs a file of results.
func (d *Dir) Save(number int, results []Result) error {
	lines := append(wire.Encode(header{fileFormat}), '\n')
	for _, result := range results {
		lines = append(append(lines, wire.Encode(result)...), '\n')
	}
	file, err := os.OpenFile(d.file(number), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Sync(), file.Close(), syncFolder(d.folder))
}

// Forget does not sync: a result that comes back after a power cut is a repeat, which the owner ignores.
func (d *Dir) Forget(number int) error {
	return os.RemoveAll(d.file(number))
}

func (d *Dir) ForgetPredecessors() (err error) {
	for _, predecessor := range d.Predecessors {
		err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(d.folder), predecessor.Instance)))
	}
	return err
}

func (d *Dir) file(number int) string {
	return filepath.Join(d.folder, fmt.Sprintf("%012d.jsonl", number))
}

func readFolder(folder string, logger *slog.Logger) (Predecessor, error) {
	info, err := os.Stat(folder)
	if err != nil {
		return Predecessor{}, err
	}
	found := Predecessor{Instance: info.Name(), active: info.ModTime()}
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if err == nil && filepath.Ext(file.Name()) == ".jsonl" {
			err = found.read(filepath.Join(folder, file.Name()), logger)
		}
	}
	return found, err
}

func (p *Predecessor) read(path string, logger *slog.Logger) error {
	contents, err := os.ReadFile(path)
	for index, line := range slices.Collect(bytes.Lines(contents)) {
		var parsed struct {
			header
			Result
		}
		switch {
		case json.Unmarshal(line, &parsed) != nil || index > 0 && parsed.Report == nil:
			logger.Warn("skipped a line that was not written whole", "path", path, "line", index+1)
		case index > 0:
			p.Results = append(p.Results, parsed.Result)
		case parsed.Format > fileFormat:
			return fmt.Errorf("%s was written in format %d by a newer executor: upgrade this one", path, parsed.Format)
		}
	}
	return err
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func unusable(path string, cause error) error {
	return fmt.Errorf("cannot use the data directory %s: %w", path, cause)
}
