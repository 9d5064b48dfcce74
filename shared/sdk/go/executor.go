// Package jetjob makes a Go program an executor of the jetjob scheduler. It dials NATS and opens no port.
//
//	executor := jetjob.New(jetjob.Config{App: "billing"})
//	executor.Handle("statements", func(ctx context.Context, attempt jetjob.Attempt) (string, error) {
//		jetjob.Logger(ctx).Info("writing statements", "count", attempt.Params)
//		return "wrote " + attempt.Params, nil
//	})
//	err := executor.RunUntilSignal()
package jetjob

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/disk"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/engine"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/requests"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// The names of all handlers travel in every heartbeat.
const handlerListBytes = 64 << 10

// Executor runs an app's handlers when admins offer work.
type Executor struct {
	config   Config
	names    []string
	handlers []Handler
	jobs     []map[string]any

	client    atomic.Pointer[Client]
	hasBegun  chan struct{}
	begunOnce sync.Once
}

// New makes an executor. Its settings are checked when it is run.
func New(config Config) *Executor {
	return &Executor{config: config}
}

// Handle registers the handler of the jobs that name it. Call it before the executor is run.
func (e *Executor) Handle(name string, handler Handler) {
	e.names, e.handlers = append(e.names, name), append(e.handlers, handler)
}

// HandleJob is [Executor.Handle], and also declares one or more jobs for that handler.
func (e *Executor) HandleJob(name string, handler Handler, job Job, more ...Job) {
	e.Handle(name, handler)
	for _, job := range append([]Job{job}, more...) {
		e.jobs = append(e.jobs, job.definition(name))
	}
}

// Tasks gives the app's tasks while the executor runs. A call waits up to 10 s for another goroutine to run it.
func (e *Executor) Tasks() Tasks {
	return Tasks{func(ctx context.Context, ask wire.Ask) (wire.Response, error) {
		select {
		case <-e.begun():
			return e.client.Load().requests.Ask(ctx, ask)
		case <-time.After(requests.AnswerWithin):
			return wire.Response{}, &RequestError{Code: "closed", Message: "the executor has not started: run it, or use Connect"}
		case <-ctx.Done():
			return wire.Response{}, ctx.Err()
		}
	}}
}

// Run works until ctx is done, then lets handlers finish within the grace period, reports, and returns nil.
// It waits for NATS and for an admin as long as it takes. Handlers get the values of ctx, but not its
// cancellation.
func (e *Executor) Run(ctx context.Context) error {
	return e.run(ctx, nil)
}

// RunUntilSignal is [Executor.Run] until SIGTERM or SIGINT. A second signal ends the grace period.
func (e *Executor) RunUntilSignal() error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	defer close(signals)
	defer signal.Stop(signals)
	ctx, shutDown := context.WithCancel(context.Background())
	hurry := make(chan struct{})
	go func() {
		<-signals
		shutDown()
		<-signals
		close(hurry)
	}()
	return e.run(ctx, hurry)
}

func (e *Executor) run(ctx context.Context, hurry <-chan struct{}) error {
	config, err := e.config.complete()
	if err != nil {
		return err
	}
	labels, err := config.labels()
	if err != nil {
		return err
	}
	handlers, err := e.byName(config.Name)
	if err != nil {
		return err
	}
	jobs, err := encodeJobs(e.jobs)
	if err != nil {
		return err
	}
	client, err := newClient(config, config.Name)
	if err != nil {
		return err
	}
	defer client.Close()
	if e.client.Swap(client) == nil {
		close(e.begun())
	}
	dir, err := disk.Lock(config.DataDir)
	if err != nil {
		return err
	}
	cluster, err := client.join(ctx)
	if err == nil {
		err = checkJobs(ctx, jobs, client.requests.Ask, config.Logger)
	}
	if err == nil {
		err = dir.Open(config.App, cluster, client.instance, config.Logger)
	}
	if err != nil {
		if dir.Unlock(); err == ctx.Err() {
			return nil
		}
		return err
	}

	core := engine.New(ctx, engine.Config{
		App: config.App, Instance: client.instance, Name: config.Name, Handlers: handlers, Logger: config.Logger,
		Slots: config.Concurrency, LogLimit: config.LogLimit, Grace: config.Grace, Labels: labels, Reserved: config.Reserved,
		Jobs: jobs, Ask: client.requests.Ask,
	}, client.nats, dir)
	client.nats.SetReceiver(core)
	return core.Run(ctx.Done(), hurry)
}

// begun is closed once there is a client. It is made late, since an Executor may be a zero value.
func (e *Executor) begun() chan struct{} {
	e.begunOnce.Do(func() { e.hasBegun = make(chan struct{}) })
	return e.hasBegun
}

func (e *Executor) byName(executor string) (map[string]engine.Handler, error) {
	if len(wire.Encode(e.names)) > handlerListBytes {
		return nil, fmt.Errorf("the handlers' names together exceed %d bytes", handlerListBytes)
	}
	handlers := map[string]engine.Handler{}
	for index, name := range e.names {
		handler := e.handlers[index]
		if err := checkLabel("a handler's name", name); err != nil {
			return nil, err
		} else if handler == nil {
			return nil, fmt.Errorf("the handler %q is nil", name)
		} else if handlers[name] != nil {
			return nil, fmt.Errorf("the handler %q is registered twice", name)
		}
		handlers[name] = func(ctx context.Context, grant *wire.Grant) (string, error) {
			return handler(ctx, newAttempt(grant, executor))
		}
	}
	return handlers, nil
}
