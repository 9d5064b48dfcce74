package handling

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// Output holds what the handler of a step has set last. It is nil in a plain job, and then holds nothing.
type Output struct {
	mu   sync.Mutex
	json string
	err  error
}

func (o *Output) Set(value any) error {
	if o == nil {
		return nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	// Escapes would count against the limit.
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	if err != nil {
		err = fmt.Errorf("the output cannot be made JSON: %w", err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.json, o.err = strings.TrimSuffix(text.String(), "\n"), err
	return err
}

// addTo gives a success its output. It fails one whose handler passed over the error from Set.
func (o *Output) addTo(ending Ending) Ending {
	if o == nil || ending.Outcome != wire.Succeeded {
		return ending
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return Ending{Outcome: wire.Failed, Message: o.err.Error()}
	}
	ending.Output = o.json
	return ending
}
