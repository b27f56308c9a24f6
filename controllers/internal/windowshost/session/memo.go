package session

import (
	"reflect"
	"sync"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/plan"
)

// Memo remembers the last result of a pure function.
type Memo[T any] struct {
	mu     sync.Mutex
	inputs []any
	result T
}

// Get calls compute unless inputs are deeply equal to the last ones. Neither they nor the result may be changed afterwards.
func (m *Memo[T]) Get(compute func() (T, error), inputs ...any) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inputs != nil && reflect.DeepEqual(m.inputs, inputs) {
		return m.result, nil
	}
	result, err := compute()
	if err == nil {
		m.inputs, m.result = inputs, result
	}
	return result, err
}

// Peek returns the last result, and whether first is deeply equal to the first of its inputs.
func (m *Memo[T]) Peek(first any) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.result, m.inputs != nil && reflect.DeepEqual(m.inputs[0], first)
}

// Planned is a generation, and the edition of the defaults that it was made with.
type Planned struct {
	Generation *protocol.Generation
	Defaults   plan.Defaults
}
