package outbox

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/disk"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	resendResultsEvery = 500 * time.Millisecond
	waitForLog         = time.Second
	// Each look saves what was unsent at the one before, so nothing is only in memory for two of these.
	saveEvery = 100 * time.Millisecond
	// How soon a failed write is tried again, and a deleted directory is noticed.
	tendEvery = time.Second
)

type result struct {
	disk.Result
	since time.Time
	// stored is called without the lock.
	stored func()
	// isStored is under the lock.
	isStored bool
}

func (r *result) size() int { return len(r.Report) + len(",") }

type resultLane struct{ subject, instance string }

// Results sends results, and keeps those on disk that NATS does not take at once.
type Results struct {
	ctx      context.Context
	nats     Link
	dir      *disk.Dir
	instance string
	lanes    *lanes[resultLane, *result]
	bytes    atomic.Int64

	mu      sync.Mutex
	unsaved map[*result]struct{}

	// These belong to Save.
	files    map[int][]*result
	nextFile int
}

// NewResults sends until ctx is done.
func NewResults(ctx context.Context, nats Link, dir *disk.Dir, instance string) *Results {
	r := &Results{ctx: ctx, nats: nats, dir: dir, instance: instance, unsaved: map[*result]struct{}{}, files: map[int][]*result{}}
	r.lanes = newLanes(r.send)
	return r
}

// Bytes is the size of all that is not stored yet.
func (r *Results) Bytes() int64 { return r.bytes.Load() }

// Add sends a report of this instance. It does not wait, but the report waits a while for logged, unless that is nil.
func (r *Results) Add(callback string, report wire.Report, logged <-chan struct{}, stored func()) {
	added := &result{Result: disk.Result{Callback: callback, Report: wire.Encode(report)}, since: time.Now(), stored: stored}
	r.bytes.Add(int64(len(added.Report)))
	r.mu.Lock()
	r.unsaved[added] = struct{}{}
	r.mu.Unlock()
	lane := resultLane{callback, r.instance}
	if logged == nil {
		r.lanes.add(lane, added)
		return
	}
	go func() {
		select {
		case <-logged:
		case <-time.After(waitForLog):
		}
		r.lanes.add(lane, added)
	}()
}

// Inherit sends a result that an earlier instance left on disk, under that instance's ID.
func (r *Results) Inherit(instance string, left disk.Result, stored func()) {
	r.bytes.Add(int64(len(left.Report)))
	r.lanes.add(resultLane{left.Callback, instance}, &result{Result: left, stored: stored})
}

func (r *Results) send(lane resultLane, list []*result) bool {
	callback := wire.Callback{Executor: lane.instance}
	for _, result := range list {
		callback.Results = append(callback.Results, result.Report)
	}
	if !store(r.ctx, r.nats, lane.subject, wire.Encode(callback), resendResultsEvery) {
		return false
	}
	r.mu.Lock()
	for _, result := range list {
		result.isStored = true
		delete(r.unsaved, result)
	}
	r.mu.Unlock()
	for _, result := range list {
		r.bytes.Add(-int64(len(result.Report)))
		result.stored()
	}
	return true
}

// Save keeps the disk up to date until sending ends. It fails if a result is then neither stored nor saved.
func (r *Results) Save() error {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for tendedAt := time.Now(); ; {
		select {
		case <-ticker.C:
			if hasNews := r.keepOlderThan(saveEvery); hasNews || time.Since(tendedAt) >= tendEvery {
				tendedAt = time.Now()
				if err := r.dir.Tend(); err != nil {
					r.nats.Complain("unsent results are kept only in memory", err)
				}
			}
		case <-r.ctx.Done():
			if r.keepOlderThan(0); r.dir.IsEmpty() {
				return nil
			}
			if err := r.dir.Tend(); err != nil {
				return fmt.Errorf("results could be neither sent nor saved: %w", err)
			}
			return nil
		}
	}
}

// keepOlderThan tells the directory what to keep and what to forget, and says whether there is a new file.
func (r *Results) keepOlderThan(age time.Duration) bool {
	var due []*result
	var lines []disk.Result
	var spent []int
	r.mu.Lock()
	for result := range r.unsaved {
		if time.Since(result.since) >= age {
			due, lines = append(due, result), append(lines, result.Result)
			delete(r.unsaved, result)
		}
	}
	for number, results := range r.files {
		if !slices.ContainsFunc(results, func(result *result) bool { return !result.isStored }) {
			spent = append(spent, number)
		}
	}
	r.mu.Unlock()

	for _, number := range spent {
		delete(r.files, number)
		if err := r.dir.Forget(number); err != nil {
			r.nats.Complain("results that are stored stay on the disk, and will be sent again", err)
		}
	}
	if len(due) == 0 {
		return false
	}
	r.dir.Keep(r.nextFile, lines)
	r.files[r.nextFile] = due
	r.nextFile++
	return true
}
