package jetjob

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// Step is the step of a workflow that an attempt belongs to. [Input], [Inputs] and [Item] read its JSON.
type Step struct {
	Name string
	// Inputs is a JSON object with the outputs of its `after` steps by name.
	Inputs string
	// Item is its element of the list as JSON, under `for_each`. Otherwise it is empty.
	Item string
	// ItemIndex is that element's position, from 0.
	ItemIndex int
}

// Input reads the output of one of the step's `after` steps. If that step may give none, make T a pointer.
func Input[T any](attempt Attempt, name string) (value T, err error) {
	all, err := Inputs[map[string]json.RawMessage](attempt)
	if err != nil {
		return value, err
	}
	input, found := all[name]
	if !found {
		names := strings.Join(slices.Sorted(maps.Keys(all)), ", ")
		return value, fmt.Errorf("%q is not an input of this step, which has %s", name, cmp.Or(names, "none"))
	}
	return read[T](fmt.Sprintf("the input %q", name), input)
}

// Inputs reads the outputs of all `after` steps by name, into a struct or a map.
func Inputs[T any](attempt Attempt) (value T, err error) {
	if attempt.Step == nil {
		return value, errors.New("there are no inputs: this is not a step of a workflow")
	}
	return read[T]("the inputs", []byte(cmp.Or(attempt.Step.Inputs, "{}")))
}

// Item reads the attempt's element of the list, under `for_each`.
func Item[T any](attempt Attempt) (value T, err error) {
	if attempt.Step == nil || attempt.Step.Item == "" {
		return value, errors.New("there is no item: this is not a step with for_each")
	}
	return read[T]("the item", []byte(attempt.Step.Item))
}

// SetOutput says what later steps get if this attempt succeeds. The last call counts, and if that returned an
// error, the attempt fails. Outside a step, it does nothing.
func SetOutput(ctx context.Context, value any) error {
	if host := handling.HostOf(ctx); host != nil {
		return host.Output().Set(value)
	}
	return nil
}

func read[T any](what string, text []byte) (value T, err error) {
	// Unmarshal would leave a zero value, which looks like a real one.
	canBeNil := []reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice}
	if wanted := reflect.TypeFor[T](); string(text) == "null" && !slices.Contains(canBeNil, wanted.Kind()) {
		return value, fmt.Errorf("cannot read %s: it is null, and not a %s", what, wanted)
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("cannot read %s: %w", what, err)
	}
	return value, nil
}

func newStep(granted *wire.Step) *Step {
	if granted == nil {
		return nil
	}
	step := &Step{Name: granted.Name, Inputs: granted.Inputs, Item: granted.Item}
	if granted.ItemIndex != nil {
		step.ItemIndex = *granted.ItemIndex
	}
	return step
}
