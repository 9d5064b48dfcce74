package engine

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

func TestTheBacklogKeepsTheBestByRankAndThenByArrival(t *testing.T) {
	rank := func(id string) int64 {
		number, _ := strconv.ParseInt(id, 10, 64)
		return number*7919%101 - 50
	}
	b, ids := newBacklog(), numbered(backlogItems+2000)
	for _, id := range ids {
		b.add(&attempt{id: id}, rank(id))
	}
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	var got, want []string
	for index, id := range ids[:backlogItems] {
		if index%3 == 0 {
			b.remove(b.byID[id])
		} else {
			want = append(want, id)
		}
	}
	for len(b.byID) > 0 {
		got = append(got, b.pop().id)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%d offers came out, which are not the best %d in order", len(got), len(want))
	}
}

func TestAWholeTriggerWaitsBeforeAnyOfItIsChosenAndARepeatChangesNothing(t *testing.T) {
	onRig(t, 1, succeed, func(r *rig) {
		r.engine.Directed([]byte(`{"trigger": {"start": "jetjob.start.billing.0", "callback": "jetjob.callback.billing.0", "offers": [
			{"attempt": "c", "handler": "work", "rank": 1}, {"attempt": "b", "handler": "work"},
			{"attempt": "a", "handler": "work", "rank": -1}, {"attempt": "c", "handler": "work", "rank": -2}]}}`))
		for _, id := range []string{"a", "b", "c"} {
			r.pass(0)
			r.expect("asked for", decode[wire.StartRequest](r, r.last("start")).Start, []string{id})
			r.grant(r.last("start"), wire.Grant{Attempt: id})
		}
	})
}
