package engine

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/outbox"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/requests"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/text"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	progressBytes = 256
	// The last third of a lease, but at most this, is kept for the handler to stop in.
	longestReserve = 5 * time.Second
	// So that a lease is nearly whole when a cut begins.
	beatsPerLease    = 12
	shortestInterval = 50 * time.Millisecond
)

// run is an attempt whose handler has started and not ended.
type run struct {
	grant  *wire.Grant
	cancel context.CancelCauseFunc
	log    *outbox.Log
	ask    requests.Func
	// lease is nil if the job runs on while NATS is away.
	lease  *lease
	output *handling.Output

	progress  atomic.Pointer[wire.Progress]
	shardRead atomic.Bool
}

type lease struct {
	askedAt time.Time
	length  time.Duration
	timer   *time.Timer
}

func (r *run) Log(ctx context.Context, source, entry string) {
	r.log.Write(ctx, source, entry)
}

func (r *run) Progress(percent int, message string) {
	r.progress.Store(&wire.Progress{Percent: percent, Message: text.Cut(message, progressBytes)})
}

func (r *run) Shard() (index, total int) {
	r.shardRead.Store(true)
	return r.grant.ShardIndex, r.grant.ShardTotal
}

func (r *run) Output() *handling.Output { return r.output }

func (r *run) Ask(ctx context.Context, ask wire.Ask) (wire.Response, error) { return r.ask(ctx, ask) }

func (r *run) SaveCheckpoint(ctx context.Context, text string) error {
	_, err := r.ask(ctx, wire.Ask{Checkpoint: &wire.Checkpoint{Attempt: r.grant.Attempt, Text: text}})
	return err
}

func (e *Engine) start(a *attempt, grant *wire.Grant, lease *lease) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(e.ctx))
	r := &run{grant: grant, cancel: cancel, log: e.logs.Open(grant), lease: lease, ask: e.Ask}
	if grant.Step != nil {
		r.output = &handling.Output{}
	}
	e.running[a.id] = r
	if lease != nil {
		lease.timer = time.AfterFunc(e.timeLeft(lease), func() { e.locked(func() { e.checkLease(r) }) })
		e.beatBy(e.beats.sentAt.Add(lease.beatEvery()))
	}
	e.handlers.Go(func() {
		defer cancel(nil)
		if grant.TimeoutMS != nil {
			var release context.CancelFunc
			ctx, release = context.WithTimeoutCause(ctx, duration(*grant.TimeoutMS), handling.ErrTimedOut)
			defer release()
		}
		handler := func(ctx context.Context) (string, error) { return e.Handlers[grant.Handler](ctx, grant) }
		handling.Call(ctx, r, handler, func(ending handling.Ending) { e.end(a, r, ending) })
	})
}

func (e *Engine) end(a *attempt, r *run, ending handling.Ending) {
	report := wire.Report{Outcome: ending.Outcome, Message: ending.Message, ShardIgnored: r.grant.ShardTotal > 1 && !r.shardRead.Load()}
	if ending.Outcome == wire.Later {
		report.AfterMS = new(ending.After.Milliseconds())
	}
	if len(ending.Output) > wire.OutputBytes {
		report.OutputBytes = len(ending.Output)
	} else {
		report.Output = ending.Output
	}
	logged := r.log.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.lease != nil {
		r.lease.timer.Stop()
		r.lease = nil
	}
	delete(e.running, a.id)
	e.report(a, report, logged)
	e.fillSlots()
}

func newLease(grant *wire.Grant, askedAt time.Time) *lease {
	if grant.LeaseMS == nil {
		return nil
	}
	return &lease{askedAt: askedAt, length: duration(*grant.LeaseMS)}
}

func (l *lease) beatEvery() time.Duration {
	return max(l.length/beatsPerLease, shortestInterval)
}

// timeLeft is how long a handler may go on before it is asked to stop.
func (e *Engine) timeLeft(l *lease) time.Duration {
	return l.length - min(l.length/3, longestReserve) - min(time.Since(l.askedAt), time.Since(e.beats.renewedAt))
}

// checkLease stops the handler if its lease has run low. Such a lease is not renewed.
func (e *Engine) checkLease(r *run) {
	if r.lease == nil {
		return
	}
	if left := e.timeLeft(r.lease); left > 0 {
		r.lease.timer.Reset(left)
	} else {
		r.lease = nil
		r.cancel(handling.ErrDisconnected)
	}
}

func duration(milliseconds int64) time.Duration {
	return time.Duration(min(max(milliseconds, 0), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}
