// Package handling is what a handler's call has in common under an executor and under a test.
package handling

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/text"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const messageBytes = 16 << 10

// Host is what a handler reaches through its context.
type Host interface {
	Log(ctx context.Context, source, entry string)
	Progress(percent int, message string)
	Shard() (index, total int)
	Output() *Output
	Ask(context.Context, wire.Ask) (wire.Response, error)
	SaveCheckpoint(ctx context.Context, text string) error
}

type hostKey struct{}

// HostOf is nil for a context that is no handler's.
func HostOf(ctx context.Context) Host {
	host, _ := ctx.Value(hostKey{}).(Host)
	return host
}

// The causes with which a handler's context is cancelled.
var (
	ErrKilled       = errors.New("the run was killed, or covered by a later one")
	ErrTimedOut     = errors.New("the job's timeout has passed")
	ErrInterrupted  = errors.New("the executor is shutting down")
	ErrDisconnected = errors.New("NATS has been away for too long")
)

// Failure is an error that says what is to come of the attempt.
type Failure struct {
	Outcome string
	After   time.Duration
	Cause   error
}

func (f *Failure) Error() string {
	if f.Cause == nil {
		return "no cause was given"
	}
	return f.Cause.Error()
}

func (f *Failure) Unwrap() error { return f.Cause }

// Ending is how a handler ended.
type Ending struct {
	Outcome string
	Message string
	After   time.Duration
	// Output is JSON, or empty.
	Output string
}

// Call runs handler, and then ended, also if the handler panics or ends its goroutine.
func Call(ctx context.Context, host Host, handler func(context.Context) (string, error), ended func(Ending)) {
	var ending Ending
	defer func() {
		if cause := recover(); ending.Outcome == "" {
			ending = Ending{Outcome: wire.Failed, Message: "the handler called runtime.Goexit"}
			if cause != nil {
				ending.Message = fmt.Sprint("the handler panicked: ", cause)
			}
			host.Log(ctx, wire.Stderr, ending.Message+"\n"+string(debug.Stack()))
		}
		if stop := stopOutcome(ctx); stop != "" && ending.Outcome != wire.Succeeded {
			ending.Outcome, ending.After = stop, 0
		}
		ending.Message = text.Cut(ending.Message, messageBytes)
		ended(ending)
	}()
	message, err := handler(context.WithValue(ctx, hostKey{}, host))
	ending = host.Output().addTo(judge(ctx, message, err))
}

func judge(ctx context.Context, message string, err error) Ending {
	if err == nil {
		return Ending{Outcome: wire.Succeeded, Message: message}
	}
	if err == ctx.Err() {
		// "context canceled" would tell the run's reader nothing.
		err = context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return Ending{Outcome: failure.Outcome, Message: err.Error(), After: failure.After}
	}
	return Ending{Outcome: wire.Failed, Message: err.Error()}
}

func stopOutcome(ctx context.Context) string {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
		// A socket that took its deadline from the context can notice it first.
		<-ctx.Done()
	}
	switch context.Cause(ctx) {
	case nil:
		return ""
	case ErrTimedOut, context.DeadlineExceeded:
		return wire.TimedOut
	case ErrInterrupted:
		return wire.Interrupted
	case ErrDisconnected:
		return wire.Disconnected
	default:
		return wire.Cancelled
	}
}
