package jetjob_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	jetjob "github.com/jetjob/jetjob/shared/sdk/go"
	"github.com/jetjob/jetjob/shared/sdk/go/jetjobtest"
)

type extract struct{ Rows int }

var statement = jetjob.Attempt{Step: &jetjob.Step{Inputs: `{"extract": {"rows": 3}, "quiet": null}`, Item: `"<东区>"`}}

func errorOf[T any](_ T, err error) error { return err }

func TestAStepReadsTypedInputsAndItsItemAndSetsAnOutput(t *testing.T) {
	got := jetjobtest.Run(t.Context(), func(ctx context.Context, attempt jetjob.Attempt) (string, error) {
		one, err1 := jetjob.Input[extract](attempt, "extract")
		none, err2 := jetjob.Input[*extract](attempt, "quiet")
		all, err3 := jetjob.Inputs[struct{ Extract extract }](attempt)
		region, err4 := jetjob.Item[string](attempt)
		return "done", errors.Join(err1, err2, err3, err4, jetjob.SetOutput(ctx, []any{one, none, all.Extract.Rows, region}))
	}, statement)
	if got.Message != "done" || got.Output != `[{"Rows":3},null,3,"<东区>"]` {
		t.Errorf("%+v", got)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for message, err := range map[string]error{
		`"extrct" is not an input of this step, which has extract, quiet`: errorOf(jetjob.Input[any](statement, "extrct")),
		`cannot read the input "extract": `:                               errorOf(jetjob.Input[[]string](statement, "extract")),
		`cannot read the input "quiet": it is null`:                       errorOf(jetjob.Input[extract](statement, "quiet")),
		"cannot read the item: ":                                          errorOf(jetjob.Item[int](statement)),
		"there is no item":                                                errorOf(jetjob.Item[any](jetjob.Attempt{Step: &jetjob.Step{}})),
		"there are no inputs":                                             errorOf(jetjob.Input[any](jetjob.Attempt{}, "extract")),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), message) {
			t.Errorf("%s: %v", message, err)
		}
	}
}

func TestAnOutputThatIsNoJSONFailsAStepAndNotAPlainJob(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for _, value := range []any{[]float64{math.NaN()}, cycle, make(chan int)} {
		careless := func(ctx context.Context, _ jetjob.Attempt) (string, error) {
			_ = jetjob.SetOutput(ctx, value)
			return "done", nil
		}
		got := jetjobtest.Run(t.Context(), careless, statement)
		if got.Outcome != "failed" || !strings.HasPrefix(got.Message, "the output cannot be made JSON") {
			t.Errorf("%T: %+v", value, got)
		}
		if got := jetjobtest.Run(t.Context(), careless, jetjob.Attempt{}); got.Outcome != "succeeded" || got.Output != "" {
			t.Errorf("%T in a plain job: %+v", value, got)
		}
	}
}

func TestAFailureHasNoOutput(t *testing.T) {
	got := jetjobtest.Run(t.Context(), func(ctx context.Context, _ jetjob.Attempt) (string, error) {
		return "", errors.Join(jetjob.SetOutput(ctx, 1), errors.New("late"))
	}, statement)
	if got.Message != "late" || got.Output != "" {
		t.Errorf("%+v", got)
	}
}
