package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// experiment is one kind of input, at some size and at ten times that.
type experiment struct {
	name, about string
	// size is the smaller one.
	size int
	// allowed is the growth beyond which a cost is flagged.
	allowed float64
	// fill, if set, grows the server's stored data from one size to the next.
	fill   func(ctx context.Context, s *server, from, to int) error
	probes []probe
}

// probe is one way to put an experiment's input to the service.
type probe struct {
	name string
	// files are the config for an input of size n.
	files func(n int) map[string]string
	// await, if set, fails until the server is ready.
	await func(ctx context.Context, s *server, n int) error
	// request returns the request to measure. If it is nil, the start is measured.
	request func(s *server, n int) request
}

const (
	factor = 10
	// linear leaves room for noise, and for caches that the larger input outgrows.
	linear = 1.5 * factor
	// flat is for costs that should not depend on the size at all.
	flat = 3
	// probeTime is for how long a probe repeats a quick request.
	probeTime = 500 * time.Millisecond
)

// scale runs the probes whose "experiment/probe" names match.
func (l *lab) scale(ctx context.Context, match *regexp.Regexp) error {
	var faults []error
	for _, e := range l.experiments() {
		e.probes = slices.DeleteFunc(e.probes, func(p probe) bool { return !match.MatchString(e.name + "/" + p.name) })
		if len(e.probes) > 0 && ctx.Err() == nil {
			faults = append(faults, l.conduct(ctx, e))
		}
	}
	return errors.Join(faults...)
}

// conduct prints an experiment's table. A probe that fails does not stop the others.
func (l *lab) conduct(ctx context.Context, e experiment) error {
	s, err := l.start(ctx, toolchat, l.config(small.tools))
	if err != nil {
		return err
	}
	defer s.discard()
	results := make([]turns, len(e.probes))
	var faults []error
	filled := 0
	for _, n := range []int{e.size, e.size * factor} {
		progress("%s: %d", e.name, n)
		if e.fill != nil {
			if err := e.fill(ctx, s, filled, n); err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			filled = n
		}
		for i, p := range e.probes {
			t, err := p.take(ctx, s, n, e.name)
			if err != nil {
				faults = append(faults, fmt.Errorf("%s/%s at %d: %w", e.name, p.name, n, err))
				continue
			}
			results[i] = append(results[i], t)
		}
	}
	rows := [][]string{{"Through", "Time", "CPU", "Peak memory"}}
	for i, p := range e.probes {
		rows = append(rows, append([]string{p.name}, e.cells(results[i])...))
	}
	fmt.Print(section(e.name, e.about, rows))
	return errors.Join(faults...)
}

// take measures a probe on a new process.
func (p probe) take(ctx context.Context, s *server, n int, experiment string) (turn, error) {
	t, err := p.start(ctx, s, n)
	if err == nil && p.request != nil {
		t, err = p.repeat(ctx, s, n)
	}
	if err != nil {
		return t, err
	}
	name := regexp.MustCompile(`\W+`).ReplaceAllString(strings.ToLower(experiment+" "+p.name), "-")
	return t, s.saveProfiles(ctx, strings.Trim(name, "-"), "cpu", "heap")
}

func (p probe) start(ctx context.Context, s *server, n int) (turn, error) {
	const patience = time.Minute
	if err := s.launch(ctx, p.files(n)); err != nil {
		return turn{}, err
	}
	began := time.Now()
	for p.await != nil {
		err := p.await(ctx, s, n)
		if err == nil {
			break
		}
		if time.Since(began) > patience || ctx.Err() != nil {
			return turn{}, err
		}
		time.Sleep(10 * time.Millisecond)
	}
	cpu, cpuErr := s.CPU()
	peak, peakErr := s.PeakMemory()
	return turn{cpu: cpu, peak: peak, latencies: []time.Duration{s.Startup + time.Since(began)}}, errors.Join(cpuErr, peakErr)
}

// repeat reports the peak memory of the first request, which garbage from
// others has not raised, and the times of later ones.
func (p probe) repeat(ctx context.Context, s *server, n int) (turn, error) {
	batch := load{count: 1, clients: 1, request: p.request(s, n)}
	first, err := s.measure(ctx, batch)
	if err != nil {
		return first, err
	}
	second, err := s.measure(ctx, batch)
	if err != nil {
		return first, err
	}
	if err := s.restartProfile(ctx); err != nil {
		return first, err
	}
	batch.count = max(3, int(s.lab.Length*probeTime.Seconds()*second.perSecond))
	later, err := s.measure(ctx, batch)
	later.peak = first.peak
	return later, err
}

func (e experiment) cells(both turns) []string {
	if len(both) < 2 {
		return []string{"**failed**", "", ""}
	}
	a, b := both[0], both[1]
	return []string{
		growth(quantile(a.latencies, 0.5), quantile(b.latencies, 0.5), duration, e.allowed),
		growth(a.cpu, b.cpu, duration, e.allowed),
		growth(a.peak, b.peak, size, e.allowed),
	}
}

// growth shows a cost at both sizes, in bold if it grew by more than allowed.
func growth[T number](before, after T, show func(T) string, allowed float64) string {
	ratio := float64(after) / float64(before)
	text := fmt.Sprintf("%s → %s (%.1fx)", show(before), show(after), ratio)
	if ratio > allowed {
		return "**" + text + "**"
	}
	return text
}
