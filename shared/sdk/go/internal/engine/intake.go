package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	pullExpires = 2 * time.Second
	// Some servers answer nothing while the consumer does not exist, so pulls are short until one is answered.
	pullProbe = 250 * time.Millisecond
	// A pull counts as lost this long after it should have expired.
	pullSlack = 500 * time.Millisecond

	malformed = "skipped a malformed message"
)

// pull keeps one pull outstanding while there is a free slot.
func (e *Engine) pull() {
	for expires := pullProbe; e.ctx.Err() == nil; {
		var free int
		if e.locked(func() { free = e.free() }); free == 0 {
			select {
			case <-e.slotFreed:
			case <-e.ctx.Done():
			}
		} else if e.pullOnce(expires) {
			expires = pullExpires
		} else {
			expires = pullProbe
		}
	}
}

// pullOnce says whether the consumer answered.
func (e *Engine) pullOnce(expires time.Duration) bool {
	call := e.nats.Open()
	defer call.Close()
	// What happened before this pull is sent does not end it.
	forget(e.pullAnswered)
	forget(e.reconnected)
	call.Send("$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS."+e.App, "", fmt.Appendf(nil, `{"batch":1,"expires":%d}`, expires))
	for overdue := time.After(expires + pullSlack); ; {
		select {
		case <-e.pullAnswered:
			return true
		case reply := <-call.Replies:
			if reply.Status == "408" {
				return true
			}
			overdue = time.After(pullProbe)
		case <-overdue:
			return false
		case <-e.reconnected:
			return false
		case <-e.ctx.Done():
			return false
		}
	}
}

// Pulled takes a message that a pull delivered.
func (e *Engine) Pulled(payload []byte) {
	defer wake(e.pullAnswered)
	trigger := e.read(payload).Trigger
	if trigger == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fillSlots()
	for _, offer := range trigger.Offers {
		switch {
		case e.knows(offer.Attempt):
		case e.free() > 0 && e.Handlers[offer.Handler] != nil:
			e.ask(&attempt{id: offer.Attempt, start: trigger.Start, callback: trigger.Callback, isPulled: true})
		default:
			e.handBack(trigger.Start, offer.Attempt)
		}
	}
}

// Directed takes a message on the executor's own subject.
func (e *Engine) Directed(payload []byte) {
	directive := e.read(payload)
	e.mu.Lock()
	defer e.mu.Unlock()
	if trigger := directive.Trigger; trigger != nil && e.isTaking() {
		for _, offer := range trigger.Offers {
			if !e.knows(offer.Attempt) && e.Handlers[offer.Handler] != nil {
				e.backlog.add(&attempt{id: offer.Attempt, start: trigger.Start, callback: trigger.Callback}, offer.Rank)
			}
		}
	}
	for _, cancel := range directive.Cancel {
		e.cancel(cancel)
	}
	if drain := directive.Drain; drain != nil && *drain != e.isDrained {
		if e.isDrained = *drain; e.isDrained {
			e.stopTaking()
		}
		e.beatBy(time.Now())
	}
	e.fillSlots()
}

// read gives an empty directive for a message that must be skipped.
func (e *Engine) read(payload []byte) wire.Directive {
	var directive wire.Directive
	err := json.Unmarshal(payload, &directive)
	if trigger := directive.Trigger; err == nil && trigger != nil {
		if !wire.IsUnder(trigger.Start, "jetjob.start."+e.App+".") || !wire.IsUnder(trigger.Callback, "jetjob.callback."+e.App+".") {
			err = errors.New("it names a subject that is not this app's")
		}
		for _, offer := range trigger.Offers {
			if offer.Attempt == "" {
				err = errors.New("it has an offer with no attempt")
			}
		}
	} else if err == nil && directive.Cancel == nil && directive.Drain == nil {
		err = errors.New("it is no directive that this executor knows")
	}
	if err != nil {
		e.nats.Complain(malformed, err)
		return wire.Directive{}
	}
	return directive
}

func (e *Engine) knows(id string) bool {
	return e.held[id] != nil || e.backlog.byID[id] != nil
}

func (e *Engine) cancel(cancel wire.Cancel) {
	if waiting := e.backlog.byID[cancel.Attempt]; waiting != nil {
		e.backlog.remove(waiting)
	} else if run := e.running[cancel.Attempt]; run != nil && cancel.TimedOut {
		run.cancel(handling.ErrTimedOut)
	} else if run != nil {
		run.cancel(handling.ErrKilled)
	} else if a := e.held[cancel.Attempt]; a != nil {
		e.giveUp(a)
	}
}

// fillSlots follows whatever may have freed a slot. The backlog has the first claim on it.
func (e *Engine) fillSlots() {
	for len(e.backlog.byID) > 0 && e.free() > 0 && e.nats.IsUp() {
		e.ask(e.backlog.pop())
	}
	if e.free() > 0 {
		wake(e.slotFreed)
	}
}

func (e *Engine) stopTaking() {
	e.backlog = newBacklog()
	for _, a := range e.held {
		e.giveUp(a)
	}
	e.beatBy(time.Now())
}
