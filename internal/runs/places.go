package runs

// Enter takes a place among the process's runs, plain or stored, unless there
// are limit of them already. If it does, Leave must follow.
func (s *Service) Enter(limit int) bool {
	if s.running.Add(1) <= int64(limit) {
		return true
	}
	s.Leave()
	return false
}

// Leave frees the place that Enter took.
func (s *Service) Leave() { s.running.Add(-1) }
