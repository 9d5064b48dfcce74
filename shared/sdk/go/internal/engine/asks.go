package engine

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/link"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	repeatEvery = 250 * time.Millisecond
	// An older grant may be of an attempt that has been declared lost meanwhile.
	grantFreshFor = 3 * time.Second
	// After this, a partition that does not answer no longer holds slots.
	giveUpAfter = 5 * time.Second
	// An answer this slow warns that grants will soon arrive stale.
	slowAnswer      = grantFreshFor / 3
	narrowestWindow = 16
)

// lane is what gathers for one start subject. It exists for as long as a goroutine drains it.
type lane struct {
	asks     []*attempt
	handBack []string
	// urgent says that waiting for the latest request's answer would gain nothing.
	urgent chan struct{}
}

type request struct {
	subject  string
	nonce    uint64
	attempts []*attempt
	call     link.Call
	settled  chan struct{}
}

// window is how many attempts may be open. It narrows while owners are behind. Otherwise every grant would
// come too late to be used, and handing those back would keep the owners behind for good.
type window struct {
	size       int
	narrowedAt time.Time
}

// ask sets a slot aside for an attempt.
func (e *Engine) ask(a *attempt) {
	a.isOpen = true
	e.open++
	e.held[a.id] = a
	lane := e.lane(a.start)
	if lane.asks = append(lane.asks, a); len(lane.asks) >= wire.ListItems {
		wake(lane.urgent)
	}
}

// handBack returns a pulled offer that was never asked for.
func (e *Engine) handBack(subject, id string) {
	lane := e.lane(subject)
	lane.handBack = append(lane.handBack, id)
	wake(lane.urgent)
}

// settle ends the wait for an attempt, and says whether it was still open. So a grant counts once.
func (e *Engine) settle(a *attempt) bool {
	if !a.isOpen {
		return false
	}
	a.isOpen = false
	e.open--
	return true
}

// giveUp makes sure that an attempt, if it is open, never runs under its nonce.
func (e *Engine) giveUp(a *attempt) {
	switch {
	case !e.settle(a):
	case a.nonce == 0:
		delete(e.held, a.id)
		if a.isPulled {
			e.handBack(a.start, a.id)
		}
	default:
		e.report(a, wire.Report{Outcome: wire.HandedBack}, nil)
	}
}

func (e *Engine) lane(subject string) *lane {
	found := e.lanes[subject]
	if found == nil {
		found = &lane{urgent: make(chan struct{}, 1)}
		e.lanes[subject] = found
		go e.drain(subject, found)
	}
	return found
}

// drain lets asks gather behind the latest request until that is answered or overdue.
func (e *Engine) drain(subject string, lane *lane) {
	for r := e.sendNext(subject, lane); r != nil; r = e.sendNext(subject, lane) {
		go e.pursue(r)
		select {
		case <-r.settled:
		case <-lane.urgent:
		case <-time.After(repeatEvery):
		}
	}
}

// sendNext gives nil if nothing has gathered, which ends the lane.
func (e *Engine) sendNext(subject string, lane *lane) *request {
	e.numbering.Lock()
	defer e.numbering.Unlock()
	e.mu.Lock()
	r := &request{subject: subject, settled: make(chan struct{})}
	for ; len(lane.asks) > 0 && len(r.attempts) < wire.ListItems; lane.asks = lane.asks[1:] {
		if lane.asks[0].isOpen {
			r.attempts = append(r.attempts, lane.asks[0])
		}
	}
	handBack := lane.handBack[:min(len(lane.handBack), wire.ListItems)]
	lane.handBack = lane.handBack[len(handBack):]
	if len(r.attempts)+len(handBack) == 0 {
		delete(e.lanes, subject)
		e.mu.Unlock()
		return nil
	}
	if forget(lane.urgent); len(lane.asks) >= wire.ListItems || len(lane.handBack) > 0 {
		wake(lane.urgent)
	}
	e.nonce++
	r.nonce = e.nonce
	for _, a := range r.attempts {
		a.nonce = r.nonce
	}
	message := e.message(r)
	message.HandBack = handBack
	e.mu.Unlock()

	r.call = e.nats.Open()
	r.call.Send(subject, "", wire.Encode(message))
	return r
}

// message asks for those of a request's attempts that are still open.
func (e *Engine) message(r *request) wire.StartRequest {
	message := wire.StartRequest{Executor: e.Instance, Name: e.Name, Nonce: r.nonce, Free: e.free(), Start: []string{}}
	for _, a := range r.attempts {
		if a.isOpen {
			message.Start = append(message.Start, a.id)
		}
	}
	return message
}

// pursue repeats a request until none of its attempts is open.
func (e *Engine) pursue(r *request) {
	defer close(r.settled)
	defer r.call.Close()
	repeat, unanswered := time.NewTimer(repeatEvery), time.After(giveUpAfter)
	for len(r.attempts) > 0 {
		select {
		case reply := <-r.call.Replies:
			// What a reply leaves open did not fit in it, and is asked for at once.
			if !e.takeReply(r, reply) {
				continue
			}
		case <-repeat.C:
		case <-unanswered:
			e.locked(func() {
				for _, a := range r.attempts {
					e.giveUp(a)
				}
				e.fillSlots()
			})
		}
		var message wire.StartRequest
		if e.locked(func() { message = e.message(r) }); len(message.Start) == 0 {
			return
		}
		r.call.Send(r.subject, "", wire.Encode(message))
		repeat.Reset(repeatEvery)
	}
}

// takeReply says whether the reply settled any attempt.
func (e *Engine) takeReply(r *request, reply link.Reply) bool {
	if reply.Status != "" {
		// The partition has no owner just now.
		return false
	}
	var answer wire.StartReply
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		e.nats.Complain(malformed, err)
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	settle := func(id string) bool {
		a := e.held[id]
		return a != nil && a.nonce == r.nonce && e.settle(a)
	}
	wasOpen := e.open
	for _, id := range answer.Refused {
		if settle(id) {
			delete(e.held, id)
		}
	}
	for index := range answer.Granted {
		grant := &answer.Granted[index]
		lease := newLease(grant, reply.SentAt)
		// A stale grant is passed over: the next repeat brings a fresh one or a refusal.
		if time.Since(reply.SentAt) > grantFreshFor || lease != nil && e.timeLeft(lease) <= 0 || !settle(grant.Attempt) {
			continue
		}
		if e.canRun(grant, answer.Inputs) {
			if grant.Step != nil {
				grant.Step.Inputs = answer.Inputs[grant.Step.InputsAt]
			}
			e.start(e.held[grant.Attempt], grant, lease)
		} else {
			e.report(e.held[grant.Attempt], wire.Report{Outcome: wire.HandedBack}, nil)
		}
	}
	settled := wasOpen - e.open
	if time.Since(reply.SentAt) <= slowAnswer {
		e.window.size = min(e.window.size+settled, e.Slots)
	} else if reply.SentAt.After(e.window.narrowedAt) {
		e.window = window{max(min(wasOpen, e.window.size)/4, narrowestWindow), time.Now()}
	}
	e.fillSlots()
	return settled > 0
}

func (e *Engine) canRun(grant *wire.Grant, inputs []string) bool {
	app, name, _ := strings.Cut(grant.Job, "/")
	// The job may have been given another handler since it was offered.
	if e.Handlers[grant.Handler] == nil || !wire.IsName(name) {
		return false
	}
	// Only a step may be of another app's job.
	if step := grant.Step; step != nil {
		return 0 <= step.InputsAt && step.InputsAt < len(inputs)
	}
	return app == e.App
}
