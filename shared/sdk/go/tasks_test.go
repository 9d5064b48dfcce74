package jetjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

func TestALongListGoesInParts(t *testing.T) {
	var sizes []int
	tasks := Tasks{func(_ context.Context, ask wire.Ask) (wire.Response, error) {
		sizes = append(sizes, len(ask.SetTasks.Tasks))
		return wire.Response{Tasks: make([]wire.Task, len(ask.SetTasks.Tasks))}, nil
	}}
	many, _ := tasks.ScheduleMany(t.Context(), "close", make([]NewTask, 2001))
	large, _ := tasks.ScheduleMany(t.Context(), "close", slices.Repeat([]NewTask{{Params: strings.Repeat("x", 16<<10)}}, 20))
	if got := fmt.Sprint(sizes, len(many), len(large)); got != "[1000 1000 1 6 6 6 2] 2001 20" {
		t.Error(got)
	}
}

func TestWhatCannotBeSentIsRefusedWithACode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes []string
		for _, task := range []NewTask{{At: time.Now(), After: time.Second}, {Key: "\xff"}, {Key: "fine"}} {
			_, err := New(Config{}).Tasks().Schedule(t.Context(), "close", task)
			if refusal, ok := errors.AsType[*RequestError](err); ok {
				codes = append(codes, refusal.Code)
			}
		}
		if fmt.Sprint(codes) != "[invalid invalid closed]" {
			t.Error(codes)
		}
	})
}
