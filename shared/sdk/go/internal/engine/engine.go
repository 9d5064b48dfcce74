// Package engine is the executor's side of the protocol: it takes offers, asks for them, runs what is
// granted, and says in heartbeats what it holds.
package engine

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/disk"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/outbox"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/requests"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	// With this many results unsent, or this many bytes of them, the executor takes no more work.
	unsentResults     = 10_000
	unsentBytes       = 64 << 20
	namedPredecessors = 100

	stopWithin     = 6 * time.Second
	flushWithin    = 5 * time.Second
	farewellWithin = time.Second
)

type Handler func(context.Context, *wire.Grant) (string, error)

type Config struct {
	App, Instance, Name string
	Slots, LogLimit     int
	Grace               time.Duration
	Handlers            map[string]Handler
	Labels              map[string]string
	Reserved            bool
	Jobs                json.RawMessage
	Ask                 requests.Func
	Logger              *slog.Logger
}

// attempt is an offer that the executor has taken. It is in the backlog, if it was directed, and then held.
type attempt struct {
	id              string
	start, callback string
	isPulled        bool
	// nonce is 0 until it has been asked for.
	nonce uint64
	// isOpen says that it has a slot, and waits for the owner's word.
	isOpen bool
}

type Engine struct {
	Config
	// ctx is done when the executor has stopped.
	ctx     context.Context
	stop    context.CancelFunc
	nats    outbox.Link
	dir     *disk.Dir
	results *outbox.Results
	logs    *outbox.Logs

	handlers sync.WaitGroup
	// Each of these has room for one, and wakes the loop that pulls.
	slotFreed, pullAnswered, reconnected chan struct{}
	// numbering keeps new requests in the order of their nonces. It is taken before mu.
	numbering sync.Mutex

	// mu is never held while sending, logging, writing to disk, or running a handler's code.
	mu sync.Mutex
	// held has every attempt from when it gets a slot until it is refused or its result is stored.
	held map[string]*attempt
	// open counts the held attempts that are open, and unsent the results that are not stored.
	open, unsent int
	running      map[string]*run
	backlog      *backlog
	lanes        map[string]*lane
	nonce        uint64
	window       window
	beats        beats
	// inherited counts the predecessors' results that are not stored.
	inherited                        int
	isDrained, isStopping, isStopped bool
}

// New makes an engine whose handlers get the values of ctx. It sends what dir's predecessors left.
func New(ctx context.Context, config Config, nats outbox.Link, dir *disk.Dir) *Engine {
	e := &Engine{
		Config: config, nats: nats, dir: dir,
		slotFreed: make(chan struct{}, 1), pullAnswered: make(chan struct{}, 1), reconnected: make(chan struct{}, 1),
		held: map[string]*attempt{}, running: map[string]*run{},
		backlog: newBacklog(), lanes: map[string]*lane{},
		window: window{size: config.Slots},
		beats:  beats{timer: time.NewTimer(0), dueAt: time.Now()},
	}
	e.ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	e.results = outbox.NewResults(e.ctx, nats, dir, config.Instance)
	e.logs = outbox.NewLogs(e.ctx, nats, config.App, config.LogLimit)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, predecessor := range dir.Predecessors {
		for _, left := range predecessor.Results {
			if wire.IsUnder(left.Callback, "jetjob.callback."+e.App+".") {
				e.inherited++
				e.results.Inherit(predecessor.Instance, left, e.inheritedStored)
			}
		}
	}
	return e
}

// Run works until shutdown is closed, and then ends in good order. Closing hurry ends the grace period.
// The data directory is unlocked when no handler runs any more.
func (e *Engine) Run(shutdown, hurry <-chan struct{}) error {
	saved := make(chan error)
	go func() { saved <- e.results.Save() }()
	go e.beat()
	if !e.Reserved {
		go e.pull()
	}
	e.Logger.Info("the executor has started", "app", e.App, "name", e.Name, "instance", e.Instance, "slots", e.Slots)

	<-shutdown
	running, unsent := e.shutDown(hurry)
	e.stop()
	err := <-saved
	if unsent > 0 && err == nil {
		e.Logger.Warn("results wait in the data directory: the next executor there will send them", "count", unsent, "path", e.dir.Path)
	}
	if running > 0 {
		e.Logger.Warn("handlers ignore their context and could not be stopped: they will be declared lost", "count", running)
		// A successor would declare them dead while they still run.
		go func() {
			e.handlers.Wait()
			e.dir.Unlock()
		}()
	} else {
		e.dir.Unlock()
	}
	e.Logger.Info("the executor has stopped", "app", e.App, "name", e.Name)
	return err
}

func (e *Engine) shutDown(hurry <-chan struct{}) (running, unsent int) {
	began := time.Now()
	e.locked(func() {
		e.isStopping, running = true, len(e.running)
		e.stopTaking()
		e.announceGrace(e.Grace)
	})
	e.Logger.Info("shutting down", "running", running, "grace", e.Grace)
	isIdle := func() bool { return len(e.running) == 0 }
	e.await(e.Grace, hurry, isIdle)
	e.locked(func() {
		if given := time.Since(began); len(e.running) > 0 && given < e.Grace {
			e.announceGrace(given)
		}
		for _, run := range e.running {
			run.cancel(handling.ErrInterrupted)
		}
	})
	e.await(stopWithin, nil, isIdle)
	e.await(flushWithin, nil, func() bool { return e.unsent+e.inherited+len(e.lanes) == 0 && e.logs.IsEmpty() })
	e.locked(func() {
		e.isStopped = true
		e.beatBy(time.Now())
	})
	e.await(farewellWithin, nil, func() bool { return e.beats.isFarewellStored || !e.nats.IsUp() })
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.running), e.unsent + e.inherited
}

// await returns when isMet, which is called under the lock, or the limit has passed, or cut is closed.
func (e *Engine) await(limit time.Duration, cut <-chan struct{}, isMet func() bool) {
	for overdue := time.After(limit); ; {
		var met bool
		if e.locked(func() { met = isMet() }); met {
			return
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-overdue:
			return
		case <-cut:
			return
		}
	}
}

// Connected says that there is a new connection, and that it leads to the right cluster.
func (e *Engine) Connected() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.beatBy(time.Now())
	e.fillSlots()
	wake(e.reconnected)
}

// report sends the result of an attempt that has no slot any more. It stays held until that is stored.
func (e *Engine) report(a *attempt, report wire.Report, logged <-chan struct{}) {
	report.Attempt, report.Nonce = a.id, a.nonce
	e.unsent++
	e.results.Add(a.callback, report, logged, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.unsent--
		delete(e.held, a.id)
		e.fillSlots()
	})
}

func (e *Engine) inheritedStored() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.inherited--; e.inherited == 0 {
		e.beatBy(time.Now())
	}
	e.fillSlots()
}

func (e *Engine) isTaking() bool { return !e.isDrained && !e.isStopping }

func (e *Engine) free() int {
	if !e.isTaking() || e.unsent+e.inherited >= unsentResults || e.results.Bytes() >= unsentBytes {
		return 0
	}
	return max(0, min(e.window.size, e.Slots-len(e.running))-e.open)
}

func (e *Engine) locked(do func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	do()
}

func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func forget(signal <-chan struct{}) {
	select {
	case <-signal:
	default:
	}
}
