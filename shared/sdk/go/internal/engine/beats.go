package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/outbox"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	sdk          = "go/0.1.0"
	beatEvery    = 2 * time.Second
	retryBeatsIn = 250 * time.Millisecond
	// With the limits on handlers' names and held attempts, this keeps a heartbeat under 1 MiB.
	progressListBytes = 48 << 10
)

type beats struct {
	timer         *time.Timer
	dueAt, sentAt time.Time
	// renewedAt is when the newest stored heartbeat was sent.
	renewedAt time.Time
	// Heartbeats from these times on name the predecessors, and say `stopped`. They are zero until then.
	replacingSince, stoppedSince time.Time
	isFarewellStored             bool
	// graceMS is how long handlers were given to finish. It is nil until a shutdown.
	graceMS *int64
}

func (e *Engine) beatBy(at time.Time) {
	if at.Before(e.beats.dueAt) {
		e.beats.dueAt = at
		e.beats.timer.Reset(time.Until(at))
	}
}

func (e *Engine) announceGrace(grace time.Duration) {
	millis := max(0, grace.Milliseconds())
	e.beats.graceMS = &millis
	e.beatBy(time.Now())
}

func (e *Engine) beat() {
	call := e.nats.Open()
	defer call.Close()
	hasPredecessors := len(e.dir.Predecessors) > 0
	for {
		select {
		case <-e.beats.timer.C:
			call.Send("jetjob.heartbeat."+e.App+"."+e.Instance, e.nats.NewID(), wire.Encode(e.heartbeat()))
		case reply := <-call.Replies:
			if !outbox.IsStored(e.nats, reply) {
				e.locked(func() { e.beatBy(time.Now().Add(retryBeatsIn)) })
			} else if replaced := e.beatStored(reply.SentAt); replaced && hasPredecessors {
				hasPredecessors = false
				go e.forgetPredecessors()
			}
		case <-e.ctx.Done():
			return
		}
	}
}

// heartbeat also sets the time of the next one.
func (e *Engine) heartbeat() wire.Heartbeat {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	beat := wire.Heartbeat{
		Format: wire.Format, Name: e.Name, State: "online", Slots: e.Slots, Free: e.free(), Nonce: e.nonce, SDK: sdk,
		Steps:    true,
		Jobs:     e.Jobs,
		Labels:   e.Labels,
		Reserved: e.Reserved,
		Handlers: slices.AppendSeq([]string{}, maps.Keys(e.Handlers)),
		Holding:  slices.AppendSeq(make([]string, 0, len(e.held)), maps.Keys(e.held)),
		GraceMS:  e.beats.graceMS,
	}
	slices.Sort(beat.Handlers)
	if e.isStopped {
		beat.State = "stopped"
		setOnce(&e.beats.stoppedSince, now)
	} else if !e.isTaking() {
		beat.State = "draining"
	}
	if e.inherited == 0 {
		for _, predecessor := range e.dir.Predecessors[:min(len(e.dir.Predecessors), namedPredecessors)] {
			beat.Replaces = append(beat.Replaces, predecessor.Instance)
		}
		setOnce(&e.beats.replacingSince, now)
	}
	interval, room := beatEvery, progressListBytes
	// Each walk of a map begins somewhere else, so attempts take turns if not all progress fits.
	for id, run := range e.running {
		if progress := run.progress.Load(); progress != nil && room > 0 {
			pair := wire.Encode([]any{id, progress})
			beat.Progress, room = append(beat.Progress, pair), room-len(pair)
		}
		if run.lease != nil {
			interval = min(interval, run.lease.beatEvery())
		}
	}
	e.beats.sentAt, e.beats.dueAt = now, now.Add(interval)
	e.beats.timer.Reset(interval)
	return beat
}

// beatStored says whether that heartbeat named the predecessors.
func (e *Engine) beatStored(sentAt time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	// A lease that ran low before this answer, as in a pause of the process, is not renewed by it.
	for _, run := range e.running {
		e.checkLease(run)
	}
	if sentAt.After(e.beats.renewedAt) {
		e.beats.renewedAt = sentAt
	}
	isFrom := func(since time.Time) bool { return !since.IsZero() && !sentAt.Before(since) }
	e.beats.isFarewellStored = e.beats.isFarewellStored || isFrom(e.beats.stoppedSince)
	return isFrom(e.beats.replacingSince)
}

func (e *Engine) forgetPredecessors() {
	if err := e.dir.ForgetPredecessors(); err != nil {
		e.Logger.Warn("results that are stored stay on the disk, and will be sent again", "cause", err)
	}
}

func setOnce(field *time.Time, now time.Time) {
	if field.IsZero() {
		*field = now
	}
}
