package api

import (
	"net/http"

	"toolchat/internal/problem"
)

// GetHealth says that the process is up.
func (s *Server) GetHealth(w http.ResponseWriter, _ *http.Request) {
	exchangeOf(w).reply(http.StatusOK, &Health{Status: "ok"})
}

// GetReadiness says whether chat requests can be served. It asks neither the
// provider nor the database: their outage would take every replica out at once.
func (s *Server) GetReadiness(w http.ResponseWriter, r *http.Request) {
	x := exchangeOf(w)
	if err := x.snapshot.Models.Ready(); err != nil {
		x.fail(err)
		return
	}
	s.GetHealth(w, r)
}

// GetMetrics serves the metrics, unless they have a listener of their own.
func (s *Server) GetMetrics(w http.ResponseWriter, r *http.Request) {
	x := exchangeOf(w)
	if x.snapshot.Config.MetricsListen != "" {
		x.fail(problem.New(problem.NotFound, "The metrics have a listener of their own."))
		return
	}
	s.Metrics.Handler().ServeHTTP(w, r)
}
