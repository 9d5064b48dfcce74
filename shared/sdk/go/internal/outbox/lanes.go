// Package outbox keeps results and logs until JetStream has stored them.
package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/link"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// Link is the way to NATS: a [link.Link], but for tests.
type Link interface {
	IsUp() bool
	NewID() string
	Open() link.Call
	Complain(message string, cause error)
}

// IsStored reads JetStream's reply, and complains unless it confirms the message.
func IsStored(nats Link, reply link.Reply) bool {
	var ack struct {
		Seq   uint64
		Error *struct{ Description string }
	}
	var cause error
	switch err := json.Unmarshal(reply.Data, &ack); {
	case reply.Status != "":
		cause = fmt.Errorf("no stream answers (status %s)", reply.Status)
	case err != nil:
		cause = err
	case ack.Error != nil:
		cause = errors.New(ack.Error.Description)
	case ack.Seq == 0:
		cause = errors.New("the reply has no sequence number")
	default:
		return true
	}
	nats.Complain("NATS did not store a message; trying again", cause)
	return false
}

// store sends one payload under one ID until it is stored, or else until ctx is done.
func store(ctx context.Context, nats Link, subject string, payload []byte, resendEvery time.Duration) bool {
	id, call, resend := nats.NewID(), nats.Open(), time.NewTimer(resendEvery)
	defer call.Close()
	defer resend.Stop()
	for call.Send(subject, id, payload); ; {
		select {
		case reply := <-call.Replies:
			if IsStored(nats, reply) {
				return true
			}
		case <-resend.C:
			call.Send(subject, id, payload)
			resend.Reset(resendEvery)
		case <-ctx.Done():
			return false
		}
	}
}

// lanes keeps one list in flight for each key, and gathers the next one meanwhile.
type lanes[K comparable, T interface{ size() int }] struct {
	// send returns when the list is stored, or with false when the executor has stopped.
	send func(K, []T) bool

	mu sync.Mutex
	// A key is in here for as long as a goroutine drains it.
	queues map[K][]T
}

func newLanes[K comparable, T interface{ size() int }](send func(K, []T) bool) *lanes[K, T] {
	return &lanes[K, T]{send: send, queues: map[K][]T{}}
}

func (l *lanes[K, T]) add(key K, item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, isDraining := l.queues[key]
	l.queues[key] = append(queue, item)
	if !isDraining {
		go func() {
			for list := l.take(key); len(list) > 0 && l.send(key, list); {
				list = l.take(key)
			}
		}()
	}
}

func (l *lanes[K, T]) take(key K) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, count := l.queues[key], 0
	if len(queue) == 0 {
		delete(l.queues, key)
		return nil
	}
	for bytes := 0; count < min(len(queue), wire.ListItems) && bytes < wire.ListBytes; count++ {
		bytes += queue[count].size()
	}
	l.queues[key] = queue[count:]
	return queue[:count]
}
