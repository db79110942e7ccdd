package runs

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"toolchat/internal/config"
	"toolchat/internal/runs/store"
)

// database is the open store with the queue that lives in it.
type database struct {
	*store.Store
	service *Service
	queue   *river.Client[*sql.Tx]
}

// resumeJob offers a run whose lease has lapsed to any replica.
type resumeJob struct {
	RunID string `json:"run_id"`
}

func (resumeJob) Kind() string { return "resume" }

// sweepJob expires approvals and deletes what is past its retention.
type sweepJob struct{}

func (sweepJob) Kind() string { return "sweep" }

// sweepSchedule keeps up with limits that a reload changes.
type sweepSchedule struct{ service *Service }

func (s sweepSchedule) Next(now time.Time) time.Time {
	const longest, shortest = 30 * time.Second, 250 * time.Millisecond
	limits := s.service.limits()
	interval := min(longest, limits.ApprovalTTL/4)
	if limits.Retention > 0 {
		interval = min(interval, limits.Retention/4)
	}
	return now.Add(max(interval, shortest))
}

func (s *Service) limits() *config.Limits {
	snapshot := s.live.Acquire()
	defer snapshot.Release()
	return &snapshot.Config.Limits
}

func (db *database) startQueue() (err error) {
	s := db.service
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[resumeJob]) error { return db.recover(ctx, job.Args.RunID) }))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sweepJob]) error { return db.sweep(ctx) }))
	sweep := func() (river.JobArgs, *river.InsertOpts) { return sweepJob{}, nil }
	db.queue, err = river.NewClient(db.Queue(), &river.Config{
		Workers: workers,
		// A worker only takes the lease and leaves the run to a goroutine, so few serve many.
		Queues:       map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 64}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(sweepSchedule{s}, sweep, &river.PeriodicJobOpts{RunOnStart: true})},
		// Whatever a failed job leaves undone is queued anew.
		MaxAttempts:                 1,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		PollOnly:                    true,
		FetchCooldown:               10 * time.Millisecond,
		FetchPollInterval:           s.tick(),
		Logger:                      slog.New(zapslog.NewHandler(s.log.Named("river").WithOptions(zap.IncreaseLevel(max(s.log.Level(), zap.WarnLevel))).Core())),
	})
	if err != nil {
		return err
	}
	// A run that drains may be the first to open the database, and that must work.
	ctx, stop := context.WithCancel(context.Background())
	if err := db.queue.Start(ctx); err != nil {
		stop()
		return err
	}
	context.AfterFunc(s.draining, stop)
	return nil
}

// stopQueue waits for the queue, which stops when draining begins, unless the database keeps it.
func (db *database) stopQueue() {
	const patience = 5 * time.Second
	select {
	case <-db.queue.Stopped():
	case <-time.After(patience):
	}
}

func (db *database) sweep(ctx context.Context) error {
	limits := db.service.limits()
	err := db.expireApprovals(ctx, limits.ApprovalTTL)
	if limits.Retention > 0 {
		err = errors.Join(err, db.Purge(ctx, limits.Retention))
	}
	if err != nil && ctx.Err() == nil {
		db.service.log.Warn("the sweep failed", zap.Error(err))
	}
	return err
}
