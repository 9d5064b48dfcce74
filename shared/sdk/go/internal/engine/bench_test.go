package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/disk"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/link"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// bench plays NATS and the owners, on a clock that moves only when every goroutine waits. It is for the
// timings and sizes that are hard to bring about on real servers, where the conformance suite does the rest.
type bench struct {
	*testing.T
	engine *Engine
	// stop shuts the engine down, and waits for that.
	stop func()

	isAway atomic.Bool
	serial atomic.Int64
	starts atomic.Int64
	mu     sync.Mutex
	sent   []message
}

type message struct {
	subject string
	payload []byte
	at      time.Time
	replies chan link.Reply
}

func onBench(t *testing.T, slots int, handler Handler, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b, quiet := &bench{T: t}, slog.New(slog.DiscardHandler)
		dir, err := disk.Lock(t.TempDir())
		b.must(err)
		b.must(dir.Open("billing", "cluster", "instance", quiet))
		counted := func(ctx context.Context, grant *wire.Grant) (string, error) {
			b.starts.Add(1)
			return handler(ctx, grant)
		}
		b.engine = New(t.Context(), Config{
			App: "billing", Instance: "instance", Slots: slots, LogLimit: 1 << 30, Logger: quiet, Handlers: map[string]Handler{"work": counted},
		}, b, dir)
		shutdown, stopped := make(chan struct{}), make(chan error)
		go func() { stopped <- b.engine.Run(shutdown, nil) }()
		b.stop = sync.OnceFunc(func() {
			close(shutdown)
			b.must(<-stopped)
		})
		defer b.pass(time.Minute)
		defer b.stop()
		synctest.Wait()
		test(b)
	})
}

func (b *bench) IsUp() bool             { return !b.isAway.Load() }
func (b *bench) NewID() string          { return fmt.Sprint(b.serial.Add(1)) }
func (b *bench) Complain(string, error) {}

func (b *bench) Open() link.Call {
	replies := make(chan link.Reply, 16)
	return link.Call{Replies: replies, Close: func() {}, Send: func(subject, id string, payload []byte) {
		if !b.IsUp() {
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.sent = append(b.sent, message{subject, payload, time.Now(), replies})
		if id != "" {
			replies <- link.Reply{Data: []byte(`{"seq":1}`), SentAt: time.Now()}
		}
	}}
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) expect(what string, got, want any) {
	b.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (b *bench) pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (b *bench) offer(ids ...string) {
	trigger := wire.Trigger{Start: "jetjob.start.billing.0", Callback: "jetjob.callback.billing.0"}
	for _, id := range ids {
		trigger.Offers = append(trigger.Offers, wire.Offer{Attempt: id, Handler: "work"})
	}
	b.engine.Directed(wire.Encode(wire.Directive{Trigger: &trigger}))
	synctest.Wait()
}

func (b *bench) grant(request message, grant wire.Grant) {
	grant.Job, grant.Handler = "billing/statements", "work"
	request.replies <- link.Reply{Data: wire.Encode(wire.StartReply{Granted: []wire.Grant{grant}}), SentAt: request.at}
	synctest.Wait()
}

// start offers an attempt and grants it at once.
func (b *bench) start(grant wire.Grant) {
	b.offer(grant.Attempt)
	b.grant(b.last("start"), grant)
}

func (b *bench) all(kind string) (found []message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range b.sent {
		if strings.HasPrefix(message.subject, "jetjob."+kind+".") {
			found = append(found, message)
		}
	}
	return found
}

func (b *bench) last(kind string) message {
	all := b.all(kind)
	return all[len(all)-1]
}

func (b *bench) outcomes() (outcomes []string) {
	for _, message := range b.all("callback") {
		for _, report := range decode[struct{ Results []wire.Report }](b, message).Results {
			outcomes = append(outcomes, report.Outcome)
		}
	}
	return outcomes
}

func decode[T any](b *bench, message message) (decoded T) {
	b.must(json.Unmarshal(message.payload, &decoded))
	return decoded
}
