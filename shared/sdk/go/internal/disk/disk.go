// Package disk is the data directory, laid out as the Rust SDK's is, so that either can succeed the other:
//
//	executor.lock
//	results/APP.CLUSTER/INSTANCE/N.jsonl    {"format":1}, then one result to a line
//
// An instance's folder exists from its start, so that its successor knows whom it replaces. It is made only
// under the directory's lock, or a successor would take a live instance for a dead one.
package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

// Dir holds the directory's lock, and every file that the directory should have.
type Dir struct {
	Path string
	// Predecessors are known after [Dir.Open], newest first.
	Predecessors []Predecessor

	folder string
	logger *slog.Logger

	mu    sync.Mutex
	lock  *os.File
	files map[string]*kept
	// isDamaged says that something has gone missing, and has not been made again yet.
	isDamaged bool
}

type kept struct {
	contents  []byte
	isWritten bool
}

func Lock(path string) (*Dir, error) {
	// A handler may change the working directory.
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, unusable(path, err)
	}
	held, err := lock(absolute)
	if err != nil {
		return nil, err
	}
	return &Dir{Path: absolute, lock: held, files: map[string]*kept{}}, nil
}

func (d *Dir) Unlock() {
	d.mu.Lock()
	defer d.mu.Unlock()
	unlock(d.lock)
}

// Open reads what earlier instances left for this app and cluster, and makes this one's folder.
func (d *Dir) Open(app, cluster, instance string, logger *slog.Logger) (err error) {
	if d.isDamaged, err = d.relock(); err != nil {
		return err
	}
	all := filepath.Join(d.Path, "results")
	ours := filepath.Join(all, app+"."+cluster)
	d.folder, d.logger = filepath.Join(ours, instance), logger
	if err := makeInstanceFolder(d.folder); err != nil {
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
			predecessor, err := d.readFolder(filepath.Join(ours, folder.Name()))
			if err != nil {
				return unusable(d.Path, err)
			}
			d.Predecessors = append(d.Predecessors, predecessor)
		}
	}
	slices.SortFunc(d.Predecessors, func(a, b Predecessor) int { return b.active.Compare(a.active) })
	return nil
}

// Keep adds a file of results. It is on the disk after the next [Dir.Tend].
func (d *Dir) Keep(number int, results []Result) {
	lines := append(wire.Encode(header{fileFormat}), '\n')
	for _, result := range results {
		lines = append(append(lines, wire.Encode(result)...), '\n')
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[d.file(number)] = &kept{contents: lines}
}

// Forget does not sync: a result that comes back after a power cut is a repeat, which the owner ignores.
func (d *Dir) Forget(number int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.files, d.file(number))
	return os.RemoveAll(d.file(number))
}

func (d *Dir) ForgetPredecessors() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.files, func(path string, _ *kept) bool { return filepath.Dir(path) != d.folder })
	for _, predecessor := range d.Predecessors {
		err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(d.folder), predecessor.Instance)))
	}
	return err
}

// IsEmpty says that there are no results to keep.
func (d *Dir) IsEmpty() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.files) == 0
}

// Tend makes what the disk lacks: the lock first, then the folder, then the files.
func (d *Dir) Tend() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	wasLost, err := d.relock()
	if err != nil {
		return err
	}
	if wasLost || !exists(d.folder) {
		d.isDamaged = true
		for _, file := range d.files {
			file.isWritten = false
		}
		if err := makeInstanceFolder(d.folder); err != nil {
			return err
		}
	}
	for path, file := range d.files {
		if file.isWritten && exists(path) {
			continue
		}
		d.isDamaged = d.isDamaged || file.isWritten
		err := writeFile(path, file.contents)
		if file.isWritten = err == nil; err != nil {
			return err
		}
	}
	if d.isDamaged {
		d.isDamaged = false
		d.logger.Warn("the data directory was deleted or replaced: made it again, with the unsent results", "path", d.Path)
	}
	return nil
}

func (d *Dir) file(number int) string {
	return filepath.Join(d.folder, fmt.Sprintf("%012d.jsonl", number))
}

func (d *Dir) readFolder(folder string) (Predecessor, error) {
	info, err := os.Stat(folder)
	if err != nil {
		return Predecessor{}, err
	}
	found := Predecessor{Instance: info.Name(), active: info.ModTime()}
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if path := filepath.Join(folder, file.Name()); err == nil && filepath.Ext(path) == ".jsonl" {
			d.files[path] = &kept{isWritten: true}
			d.files[path].contents, err = found.read(path, d.logger)
		}
	}
	return found, err
}

// read adds a file's results, and returns its contents.
func (p *Predecessor) read(path string, logger *slog.Logger) ([]byte, error) {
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
			return nil, fmt.Errorf("%s was written in format %d by a newer executor: upgrade this one", path, parsed.Format)
		}
	}
	return contents, err
}

func makeInstanceFolder(folder string) error {
	err := os.MkdirAll(folder, folderMode)
	for up := 0; up < 3 && err == nil; up++ {
		folder = filepath.Dir(folder)
		err = syncFolder(folder)
	}
	return err
}

func writeFile(path string, contents []byte) error {
	folder := filepath.Dir(path)
	if !exists(folder) {
		if err := makeInstanceFolder(folder); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	return errors.Join(err, file.Sync(), file.Close(), syncFolder(folder))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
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
