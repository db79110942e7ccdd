// Package runs keeps runs in a database, so that they outlive their connection
// and their process: idempotency keys, conversations, approvals and recovery.
// It drives the same loop as a plain request, with a journal and under a lease.
package runs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"toolchat/internal/config"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
	"toolchat/internal/setting"
)

// FileName is the SQLite file's name in the data folder.
const FileName = "toolchat.db"

const (
	openTimeout = time.Minute
	// reopenPause is how long a failure to open stands for all who ask.
	reopenPause = 250 * time.Millisecond
)

// Service is all that can be done with stored runs. Its errors are problems.
type Service struct {
	live *plan.Live
	log  *zap.Logger
	// url is empty for SQLite at path.
	url, path string
	term      time.Duration

	// draining ends when the process begins to stop, and halted when it may wait no longer.
	draining, halted context.Context
	drain, halt      context.CancelFunc

	opened    atomic.Pointer[database]
	opening   sync.Mutex // Guards the three fields below.
	openErr   error
	openTried time.Time
	closed    bool

	holds   holds
	headers *headerMemory
	running atomic.Int64
	chores  sync.WaitGroup
}

// New returns a service that opens no database until it needs one. Start and Close must follow.
func New(settings *config.Config, live *plan.Live, log *zap.Logger) *Service {
	s := &Service{
		live: live, log: log, url: settings.DatabaseURL, path: filepath.Join(settings.DataDir, FileName), term: settings.Limits.Lease,
		headers: newHeaderMemory(),
	}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.halted, s.halt = context.WithCancel(context.Background())
	return s
}

// Start opens the database if there is one, to go on with its runs. One that is
// out of reach is tried until it works; only one that never can is an error.
func (s *Service) Start() error {
	if s.absent() {
		return nil
	}
	_, err := s.open()
	_, newer := errors.AsType[*store.NewerError](err)
	switch {
	case err == nil:
		return nil
	case newer && s.url == "":
		return setting.Errorf("data_dir", "%s: %w", s.path, err)
	case newer || errors.Is(err, store.ErrBadURL):
		return setting.In(err, "database_url")
	}
	s.log.Error("the database cannot be opened; stored runs get a 503 until it can", zap.Error(err))
	s.chores.Go(func() {
		for err != nil && sleep(s.draining, time.Second) {
			_, err = s.open()
		}
	})
	return nil
}

// Drain suspends the runs that no client waits for, so that another process goes
// on with them. After patience it suspends all, even in the middle of a write.
func (s *Service) Drain(patience time.Duration) {
	s.drain()
	timer := time.AfterFunc(patience, s.halt)
	context.AfterFunc(s.halted, func() { timer.Stop() })
}

// Close waits until each run has ended or is suspended, and closes the database.
func (s *Service) Close() {
	s.drain()
	s.opening.Lock()
	s.closed = true
	s.opening.Unlock()
	db := s.opened.Load()
	if db != nil {
		db.stopQueue()
	}
	s.holds.wait()
	s.halt()
	s.chores.Wait()
	if db != nil {
		db.Close()
	}
}

// absent reports whether nothing has ever been stored.
func (s *Service) absent() bool {
	if s.url != "" || s.opened.Load() != nil {
		return false
	}
	_, err := os.Stat(s.path)
	return errors.Is(err, fs.ErrNotExist)
}

// existing is open for those who only look, which is no reason to create a file.
func (s *Service) existing() (*database, error) {
	if s.absent() {
		return nil, store.ErrNotFound
	}
	return s.open()
}

func (s *Service) open() (*database, error) {
	if db := s.opened.Load(); db != nil {
		return db, nil
	}
	s.opening.Lock()
	defer s.opening.Unlock()
	switch db := s.opened.Load(); {
	case db != nil:
		return db, nil
	case s.closed:
		return nil, stopping()
	case time.Since(s.openTried) < reopenPause:
		return nil, s.openErr
	}
	db, err := s.connect()
	s.openErr, s.openTried = err, time.Now()
	if err == nil {
		s.opened.Store(db)
		s.chores.Go(db.tendLeases)
	}
	return db, err
}

func (s *Service) connect() (db *database, err error) {
	ctx, cancel := context.WithTimeout(s.halted, openTimeout)
	defer cancel()
	db = &database{service: s}
	if s.url != "" {
		db.Store, err = store.OpenPostgres(ctx, s.url)
	} else {
		db.Store, err = store.OpenSQLite(ctx, s.path)
	}
	if err != nil {
		return nil, err
	}
	if err := db.startQueue(); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// explain turns an error into what a client is told. what names the thing that was looked for.
func explain(err error, what string) error {
	_, known := errors.AsType[*problem.Error](err)
	switch {
	case err == nil || known:
		return err
	case errors.Is(err, store.ErrNotFound):
		return problem.New(problem.NotFound, "There is no such %s.", what)
	case errors.Is(err, store.ErrDamaged):
		return problem.From(err)
	}
	return unavailable(err)
}

func unavailable(cause error) *problem.Error {
	failure := problem.New(problem.StorageUnavailable, "The database is not available. Requests that store nothing still work.")
	failure.RetryAfter, failure.Cause = time.Second, cause
	return failure
}

func stopping() *problem.Error { return problem.New(problem.Overloaded, "The service is stopping.") }

// optimistically repeats attempt, which reads and then writes, while somebody else comes between the two.
func optimistically(attempt func() error) error {
	const attempts = 8
	for range attempts {
		if err := attempt(); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	busy := problem.New(problem.RunConflict, "Other requests keep changing this run or conversation. Try again.")
	busy.Retryable = true
	return busy
}
