package engine

import (
	"cmp"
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

// rig plays NATS and the owners, on a clock that moves only when every goroutine waits. It is for the
// timings and sizes that are hard to bring about on real servers, where the conformance suite does the rest.
type rig struct {
	*testing.T
	engine *Engine
	// stop shuts the engine down, and waits for that.
	stop func()
	// hurry ends the grace period when it is closed.
	hurry chan struct{}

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

func onRig(t *testing.T, slots int, handler Handler, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, quiet := &rig{T: t, hurry: make(chan struct{})}, slog.New(slog.DiscardHandler)
		dir, err := disk.Lock(t.TempDir())
		r.must(err)
		r.must(dir.Open("billing", "cluster", "instance", quiet))
		counted := func(ctx context.Context, grant *wire.Grant) (string, error) {
			r.starts.Add(1)
			return handler(ctx, grant)
		}
		r.engine = New(t.Context(), Config{
			App: "billing", Instance: "instance", Slots: slots, LogLimit: 1 << 30, Logger: quiet, Handlers: map[string]Handler{"work": counted},
		}, r, dir)
		shutdown, stopped := make(chan struct{}), make(chan error)
		go func() { stopped <- r.engine.Run(shutdown, r.hurry) }()
		r.stop = sync.OnceFunc(func() {
			close(shutdown)
			r.must(<-stopped)
		})
		defer r.pass(time.Minute)
		defer r.stop()
		synctest.Wait()
		test(r)
	})
}

func (r *rig) IsUp() bool             { return !r.isAway.Load() }
func (r *rig) NewID() string          { return fmt.Sprint(r.serial.Add(1)) }
func (r *rig) Complain(string, error) {}

func (r *rig) Open() link.Call {
	replies := make(chan link.Reply, 16)
	return link.Call{Replies: replies, Close: func() {}, Send: func(subject, id string, payload []byte) {
		if !r.IsUp() {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sent = append(r.sent, message{subject, payload, time.Now(), replies})
		if id != "" {
			replies <- link.Reply{Data: []byte(`{"seq":1}`), SentAt: time.Now()}
		}
	}}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) expect(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (r *rig) offer(ids ...string) {
	trigger := wire.Trigger{Start: "jetjob.start.billing.0", Callback: "jetjob.callback.billing.0"}
	for _, id := range ids {
		trigger.Offers = append(trigger.Offers, wire.Offer{Attempt: id, Handler: "work"})
	}
	r.engine.Directed(wire.Encode(wire.Directive{Trigger: &trigger}))
	synctest.Wait()
}

func (r *rig) grant(request message, grant wire.Grant) {
	grant.Job, grant.Handler = cmp.Or(grant.Job, "billing/statements"), "work"
	reply := wire.StartReply{Granted: []wire.Grant{grant}, Inputs: []string{"{}", `{"extract":3}`}}
	request.replies <- link.Reply{Data: wire.Encode(reply), SentAt: request.at}
	synctest.Wait()
}

// start offers an attempt and grants it at once.
func (r *rig) start(grant wire.Grant) {
	r.offer(grant.Attempt)
	r.grant(r.last("start"), grant)
}

func (r *rig) all(kind string) (found []message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, message := range r.sent {
		if strings.HasPrefix(message.subject, "jetjob."+kind+".") {
			found = append(found, message)
		}
	}
	return found
}

func (r *rig) last(kind string) message {
	all := r.all(kind)
	return all[len(all)-1]
}

func (r *rig) outcomes() (outcomes []string) {
	for _, message := range r.all("callback") {
		for _, report := range decode[struct{ Results []wire.Report }](r, message).Results {
			outcomes = append(outcomes, report.Outcome)
		}
	}
	return outcomes
}

func decode[T any](r *rig, message message) (decoded T) {
	r.must(json.Unmarshal(message.payload, &decoded))
	return decoded
}
