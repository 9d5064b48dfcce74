package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/text"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	// Writers wait above this, unless NATS is away or has stored nothing for stalledAfter.
	behindBytes  = 4 << 20
	stalledAfter = 3 * time.Second
	// Lines are dropped above this.
	bufferBytes = 32 << 20
	// Kept beyond the buffer for the notes that say what is missing.
	notesBytes = 4 << 20
	// Little enough that heartbeats and results do not queue behind logs. A list counts for at least leastListCost.
	inFlightBytes = 2 << 20
	leastListCost = 8 << 10
	// What a short line counts for against an attempt's limit, since each is stored with a time.
	leastLineCost = 16
	// Any line may begin a chunk, whose other fields take at most this, and the next for a step.
	chunkBytes      = 128
	stepBytes       = 96
	resendLogsEvery = time.Second
)

type line struct {
	log     *Log
	offset  int
	encoded json.RawMessage
}

func (l line) size() int {
	if l.log.grant.Step != nil {
		return len(l.encoded) + chunkBytes + stepBytes
	}
	return len(l.encoded) + chunkBytes
}

// Logs sends the logs of all attempts, from one bounded buffer.
type Logs struct {
	ctx      context.Context
	nats     Link
	app      string
	limit    int
	lanes    *lanes[string, line]
	inFlight *semaphore.Weighted

	mu    sync.Mutex
	bytes int
	// movedAt is when a list was last stored, or the buffer last began to fill.
	movedAt time.Time
	// moved is closed and replaced when a list is stored.
	moved chan struct{}
}

// Log is one attempt's. Its state is under the lock of its Logs.
type Log struct {
	logs  *Logs
	grant *wire.Grant

	lines, unsent  int
	spent, dropped int
	// isOver says that it has been cut or closed.
	isOver bool
	stored chan struct{}
}

// NewLogs sends until ctx is done, and cuts each attempt's log at limit bytes.
func NewLogs(ctx context.Context, nats Link, app string, limit int) *Logs {
	l := &Logs{ctx: ctx, nats: nats, app: app, limit: limit, inFlight: semaphore.NewWeighted(inFlightBytes), moved: make(chan struct{})}
	l.lanes = newLanes(l.send)
	return l
}

func (l *Logs) Open(grant *wire.Grant) *Log {
	return &Log{logs: l, grant: grant}
}

func (l *Logs) IsEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes == 0
}

// Write adds one or more lines. While the log is behind it waits, but not once ctx is done.
func (l *Log) Write(ctx context.Context, source, entry string) {
	l.logs.mu.Lock()
	defer l.logs.mu.Unlock()
	for piece := range text.Lines(entry) {
		for !l.isOver && l.logs.waitWhileBehind(ctx) {
		}
		if l.isOver {
			return
		}
		if l.logs.bytes >= bufferBytes {
			l.dropped++
			continue
		}
		l.noteDropped()
		room := l.logs.limit - l.spent
		l.spent += max(len(piece)+1, leastLineCost)
		l.isOver = room <= 0 || len(piece) > room
		if kept := text.Prefix(piece, room); !l.isOver || kept != "" {
			l.append(source, kept)
		}
		if l.isOver {
			l.note(fmt.Sprintf("[log cut: the attempt reached its limit of %d bytes]", l.logs.limit))
		}
	}
}

// Close returns a channel that is closed when all of the log is stored, or nil if it is already.
func (l *Log) Close() <-chan struct{} {
	l.logs.mu.Lock()
	defer l.logs.mu.Unlock()
	l.noteDropped()
	l.isOver = true
	if l.unsent > 0 {
		l.stored = make(chan struct{})
	}
	return l.stored
}

// waitWhileBehind says whether it waited, for which it lets go of the lock.
func (l *Logs) waitWhileBehind(ctx context.Context) bool {
	if l.bytes <= behindBytes || !l.nats.IsUp() || ctx.Err() != nil || time.Since(l.movedAt) >= stalledAfter {
		return false
	}
	moved, stalled := l.moved, time.After(stalledAfter-time.Since(l.movedAt))
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-moved:
	case <-stalled:
	case <-ctx.Done():
	}
	return true
}

func (l *Log) noteDropped() {
	if l.dropped > 0 {
		l.note(fmt.Sprintf("[%d lines dropped: NATS was away or could not keep up]", l.dropped))
		l.dropped = 0
	}
}

func (l *Log) note(note string) {
	if l.logs.bytes < bufferBytes+notesBytes {
		l.append(wire.Executor, note)
	}
}

func (l *Log) append(source, piece string) {
	now := time.Now()
	at := now.UTC().Format("2006-01-02T15:04:05.000Z")
	added := line{l, l.lines, wire.Encode(wire.LogLine{At: at, Source: source, Text: piece})}
	if l.logs.bytes == 0 {
		l.logs.movedAt = now
	}
	l.lines++
	l.unsent++
	l.logs.bytes += added.size()
	// A step may be of another app's job, and its log still goes under the executor's app.
	_, job, _ := strings.Cut(l.grant.Job, "/")
	l.logs.lanes.add(job, added)
}

func (l *Logs) send(job string, list []line) bool {
	var chunks []wire.LogChunk
	chunkOf, bytes := map[*Log]int{}, 0
	for _, line := range list {
		index, ok := chunkOf[line.log]
		if grant := line.log.grant; !ok {
			index, chunkOf[line.log] = len(chunks), len(chunks)
			chunks = append(chunks, wire.LogChunk{RunID: grant.RunID, Shard: grant.ShardIndex, Attempt: grant.Number, Offset: line.offset})
			if grant.Step != nil {
				chunks[index].Step, chunks[index].Item = grant.Step.Name, grant.Step.ItemIndex
			}
		}
		chunks[index].Lines = append(chunks[index].Lines, line.encoded)
		bytes += line.size()
	}
	cost := int64(max(bytes, leastListCost))
	if l.inFlight.Acquire(l.ctx, cost) != nil {
		return false
	}
	defer l.inFlight.Release(cost)
	if !store(l.ctx, l.nats, "jetjob.log."+l.app+"."+job, wire.Encode(chunks), resendLogsEvery) {
		return false
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range list {
		if line.log.unsent--; line.log.unsent == 0 && line.log.stored != nil {
			close(line.log.stored)
		}
	}
	close(l.moved)
	l.bytes, l.movedAt, l.moved = l.bytes-bytes, time.Now(), make(chan struct{})
	return true
}
