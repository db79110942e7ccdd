package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// turn is what a server spent on a batch of requests.
type turn struct {
	// cpu is for one request.
	cpu       time.Duration
	perSecond float64
	// peak is the process's, since it started.
	peak            int64
	latencies, held []time.Duration
}

// load is a batch of requests from clients that each wait for their reply.
type load struct {
	count, clients int
	// stagger is the time between two clients' first requests.
	stagger time.Duration
	request request
}

// request makes the i-th request of a batch, and checks the reply.
type request func(ctx context.Context, i int) (timing, error)

func (s *server) measure(ctx context.Context, batch load) (turn, error) {
	before, err := s.CPU()
	if err != nil {
		return turn{}, err
	}
	timings := make([]timing, batch.count)
	var next atomic.Int64
	clients, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for client := range min(batch.clients, batch.count) {
		time.Sleep(time.Until(began.Add(time.Duration(client) * batch.stagger)))
		clients.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < batch.count && err == nil; i = int(next.Add(1)) - 1 {
				timings[i], err = batch.request(ctx, i)
			}
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		return turn{}, errors.Join(err, errors.New("the server's log ends:\n"+s.LastWords()))
	}
	elapsed := time.Since(began)
	after, cpuErr := s.CPU()
	peak, peakErr := s.PeakMemory()
	t := turn{cpu: (after - before) / time.Duration(batch.count), perSecond: float64(batch.count) / elapsed.Seconds(), peak: peak}
	for _, seen := range timings {
		t.latencies = append(t.latencies, seen.latency)
		t.held = append(t.held, seen.held...)
	}
	return t, errors.Join(cpuErr, peakErr)
}

type number interface{ ~int64 | ~float64 }

// quantile is by nearest rank, and 0 for no values.
func quantile[T number](values []T, q float64) T {
	if len(values) == 0 {
		return 0
	}
	rank := int(math.Ceil(q * float64(len(values))))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// turns are one server's turns at one workload.
type turns []turn

func median[T number](all turns, figure func(turn) T) T {
	var values []T
	for _, t := range all {
		values = append(values, figure(t))
	}
	return quantile(values, 0.5)
}

func (all turns) cpu() time.Duration { return median(all, func(t turn) time.Duration { return t.cpu }) }
func (all turns) peak() int64        { return median(all, func(t turn) int64 { return t.peak }) }
func (all turns) perSecond() float64 { return median(all, func(t turn) float64 { return t.perSecond }) }

func (all turns) latency(q float64) time.Duration {
	return median(all, func(t turn) time.Duration { return quantile(t.latencies, q) })
}

func (all turns) held(q float64) time.Duration {
	return median(all, func(t turn) time.Duration { return quantile(t.held, q) })
}
