package main

import (
	"context"
	"os"
	"path/filepath"

	"toolchat/bench/internal/script"
)

// profilingFlags make go build add profiling/hook.go to the service.
func (l *lab) profilingFlags() ([]string, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.Profile, 0o755); err != nil {
		return nil, err
	}
	overlay := filepath.Join(l.scratch, "overlay.json")
	replace := map[string]string{filepath.Join(here, "../cmd/server/hook.go"): filepath.Join(here, "profiling/hook.go")}
	return []string{"-tags", "profiling", "-overlay", overlay}, os.WriteFile(overlay, []byte(script.JSON(script.Object{"Replace": replace})), 0o644)
}

// restartProfile drops the CPU samples so far.
func (s *server) restartProfile(ctx context.Context) error {
	if s.profiler == "" {
		return nil
	}
	_, err := s.lab.fetch(ctx, "http://"+s.profiler+"/restart", "")
	return err
}

// saveProfiles writes name.cpu.pprof or name.heap.pprof for each of those kinds.
func (s *server) saveProfiles(ctx context.Context, name string, kinds ...string) error {
	if s.profiler == "" {
		return nil
	}
	for _, kind := range kinds {
		profile, err := s.lab.fetch(ctx, "http://"+s.profiler+"/"+kind, "")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(s.lab.Profile, name+"."+kind+".pprof"), []byte(profile), 0o644); err != nil {
			return err
		}
	}
	return nil
}
