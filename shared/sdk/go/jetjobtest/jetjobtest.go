// Package jetjobtest runs a handler as an executor would, with no server.
package jetjobtest

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	jetjob "github.com/jetjob/jetjob/shared/sdk/go"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/text"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// Result is what an executor would have reported.
type Result struct {
	// Outcome is "succeeded", "failed", "gave_up" or "later". For a handler that failed after ctx was done,
	// it is "cancelled", "timed_out", "interrupted" or "disconnected".
	Outcome string
	Message string
	// After is the delay that the handler gave to [jetjob.Later].
	After time.Duration
	// Log has the lines of the attempt's log.
	Log []string
	// Percent and ProgressMessage are from the last call of [jetjob.Progress].
	Percent         int
	ProgressMessage string
	// Output is the JSON from [jetjob.SetOutput], if the attempt has a Step and has succeeded.
	Output string
	// Checkpoints are the texts that it gave to [jetjob.SaveCheckpoint].
	Checkpoints []string
	// ScheduledTasks and CancelledTasks are what it did through [jetjob.TasksOf].
	ScheduledTasks []ScheduledTask
	CancelledTasks []TaskID
}

// Run calls handler and waits for it to end. To ask it to stop, cancel ctx with a cause such as
// [jetjob.ErrKilled]. Of the attempt's ScheduledAt and ScheduledLocal, one is enough.
func Run(ctx context.Context, handler jetjob.Handler, attempt jetjob.Attempt) Result {
	return RunShard(ctx, handler, attempt, 0, 1)
}

// RunShard is [Run] for one shard of several.
func RunShard(ctx context.Context, handler jetjob.Handler, attempt jetjob.Attempt, index, total int) Result {
	if attempt.ScheduledLocal.IsZero() {
		attempt.ScheduledLocal = attempt.ScheduledAt
	} else if attempt.ScheduledAt.IsZero() {
		attempt.ScheduledAt = attempt.ScheduledLocal.UTC()
	}
	attempt.TZ = cmp.Or(attempt.TZ, "UTC")
	host, ended := &recorder{index: index, total: total, tasks: map[TaskID]wire.Task{}}, make(chan handling.Ending)
	if attempt.Step != nil {
		host.output = &handling.Output{}
	}
	call := func(ctx context.Context) (string, error) { return handler(ctx, attempt) }
	go handling.Call(ctx, host, call, func(ending handling.Ending) { ended <- ending })
	ending := <-ended
	host.mu.Lock()
	defer host.mu.Unlock()
	result := host.result
	result.Outcome, result.Message, result.After, result.Output = ending.Outcome, ending.Message, ending.After, ending.Output
	return result
}

type recorder struct {
	index, total int
	output       *handling.Output
	mu           sync.Mutex
	result       Result
	tasks        map[TaskID]wire.Task
}

func (r *recorder) Log(_ context.Context, _, entry string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Log = slices.AppendSeq(r.result.Log, text.Lines(entry))
}

func (r *recorder) Progress(percent int, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Percent, r.result.ProgressMessage = percent, message
}

func (r *recorder) SaveCheckpoint(_ context.Context, text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Checkpoints = append(r.result.Checkpoints, text)
	return nil
}

func (r *recorder) Shard() (index, total int) { return r.index, r.total }

func (r *recorder) Output() *handling.Output { return r.output }
