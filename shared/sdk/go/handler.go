package jetjob

import (
	"context"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// Handler does the work of one attempt, on a goroutine of its own. With a nil error the attempt succeeds,
// and message is its result. An error or a panic fails it, and it is retried if the job has retries left.
//
// When ctx is done, the handler should return. The attempt counts as running until it has.
type Handler func(ctx context.Context, attempt Attempt) (message string, err error)

// Attempt is what a handler is to do. Its shard comes from [Shard].
type Attempt struct {
	// Job is APP/NAME.
	Job   string
	RunID string
	// Number counts from 1, for each step, item and shard.
	Number int
	Params string
	// ScheduledAt is the due time, in UTC. It is zero if the run has none, as one started by hand may not.
	ScheduledAt time.Time
	// ScheduledLocal is the due time with the offset of the schedule's zone. Take the day or month that is
	// meant from this.
	ScheduledLocal time.Time
	// TZ is the name of the schedule's zone, such as "Asia/Shanghai".
	TZ string
	// IdempotencyKey is the same for every attempt and rerun of one tick and shard.
	IdempotencyKey string
	// FencingToken is higher with every start of the job, and below 2^53.
	FencingToken int64
	// Executor is the name of this executor.
	Executor string
	// Parent is nil unless another run's success started this one.
	Parent *Parent
	// Script is nil unless the handler is registered as "script:LANGUAGE".
	Script *Script
	// Step is nil unless the job is a workflow.
	Step *Step
	// Task is the key of the task that this run is for, or empty.
	Task string
	// Checkpoint is the last that an earlier attempt of this shard or item saved with [SaveCheckpoint], or empty.
	Checkpoint string
	// Traceparent is the attempt's span in W3C Trace Context. It is empty unless the admins have tracing on.
	Traceparent string
}

// Parent is the run whose success started another.
type Parent struct {
	Job         string
	RunID       string
	ScheduledAt time.Time
	// Result is its message; with several shards, theirs, one to a line.
	Result string
	// Depth is how many ancestors the child has.
	Depth int
}

// Script is the source that a script job holds.
type Script struct {
	Language string
	Source   string
}

// These are the values of [context.Cause] for a handler that is asked to stop. If it then fails, the attempt
// is recorded under that cause.
var (
	// ErrKilled says that the run was killed, or covered by a later one.
	ErrKilled = handling.ErrKilled
	// ErrTimedOut says that the job's timeout has passed.
	ErrTimedOut = handling.ErrTimedOut
	// ErrInterrupted says that the grace period of a shutdown is over.
	ErrInterrupted = handling.ErrInterrupted
	// ErrDisconnected says that the job has `on_disconnect: cancel`, and NATS has been away for most of
	// its `lost_after`.
	ErrDisconnected = handling.ErrDisconnected
)

// GiveUp marks err as a failure that no retry would cure.
func GiveUp(err error) error {
	return &handling.Failure{Outcome: wire.GaveUp, Cause: err}
}

// Later marks err as a request to be tried again after a delay, which spends no retry.
func Later(delay time.Duration, err error) error {
	return &handling.Failure{Outcome: wire.Later, After: max(delay, 0), Cause: err}
}

// Shard tells which part of the work is this attempt's, from 0. A run with several shards gets a warning if
// its handler never asks. Outside a handler, it gives 0 of 1.
func Shard(ctx context.Context) (index, total int) {
	if host := handling.HostOf(ctx); host != nil {
		return host.Shard()
	}
	return 0, 1
}

// Progress shows a percentage and up to 256 bytes of text with the attempt, from the next heartbeat on.
// Outside a handler, it does nothing.
func Progress(ctx context.Context, percent int, message string) {
	if host := handling.HostOf(ctx); host != nil {
		host.Progress(min(max(percent, 0), 100), message)
	}
}

func newAttempt(grant *wire.Grant, executor string) Attempt {
	// Parsing picks this machine's zone if that has the same offset, though its rules may differ.
	local := grant.ScheduledLocal
	if _, offset := local.Zone(); !local.IsZero() {
		local = local.In(time.FixedZone("", offset))
	}
	return Attempt{
		Job: grant.Job, RunID: grant.RunID, Number: grant.Number, Params: grant.Params, ScheduledAt: grant.ScheduledAt,
		ScheduledLocal: local, TZ: grant.TZ,
		IdempotencyKey: grant.IdempotencyKey, FencingToken: grant.FencingToken, Executor: executor,
		Parent: (*Parent)(grant.Parent), Script: (*Script)(grant.Script), Step: newStep(grant.Step),
		Task: grant.Task, Checkpoint: grant.Checkpoint, Traceparent: grant.Traceparent,
	}
}
