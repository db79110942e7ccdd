package telemetry

import "sync"

// series remembers the metrics of each label set. A metric vector hashes and
// checks its labels on every use, and one event here feeds several vectors.
type series[Labels comparable, T any] struct {
	create func(Labels) T

	mu    sync.RWMutex
	known map[Labels]T
}

func newSeries[Labels comparable, T any](create func(Labels) T) *series[Labels, T] {
	return &series[Labels, T]{create: create, known: map[Labels]T{}}
}

func (s *series[Labels, T]) of(labels Labels) T {
	s.mu.RLock()
	metrics, ok := s.known[labels]
	s.mu.RUnlock()
	if !ok {
		// Two callers may both get here. The vectors give them the same metrics.
		metrics = s.create(labels)
		s.mu.Lock()
		s.known[labels] = metrics
		s.mu.Unlock()
	}
	return metrics
}
