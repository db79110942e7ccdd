package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	modernc "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	sqliteNow     = `CAST(unixepoch('subsec') * 1000 AS INTEGER)`
	sqliteReaders = 4
	largestGroup  = 256
)

// sqliteBackend has one connection that writes. Changes that arrive while it commits
// share the next commit, and so the wait for the disk.
type sqliteBackend struct {
	writer, readers *sql.DB
	changes         chan *queuedChange
	closing, closed chan struct{}
}

type queuedChange struct {
	apply func(session) error
	err   error
	done  chan struct{}
}

// OpenSQLite opens and migrates the file at path. What it creates is private to the user.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of this one. An existing file is left
	// alone, since closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	s := &sqliteBackend{changes: make(chan *queuedChange), closing: make(chan struct{}), closed: make(chan struct{})}
	if s.writer, err = openPool(path, 1, "synchronous(FULL)", "foreign_keys(ON)", "secure_delete(ON)"); err != nil {
		return nil, err
	}
	if s.readers, err = openPool(path, sqliteReaders, "query_only(ON)"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	go s.commitGroups()
	if err := s.migrate(ctx, path); err != nil {
		s.close()
		return nil, err
	}
	return &Store{reader: session{db: s.readers, now: sqliteNow}, backend: s}, nil
}

func openPool(path string, connections int, pragmas ...string) (*sql.DB, error) {
	query := url.Values{"_txlock": {"immediate"}, "_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	pool, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

func (s *sqliteBackend) migrate(ctx context.Context, path string) error {
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	db := session{db: s.writer, ctx: ctx}
	if err := checkFormat(db, `SELECT COUNT(*) FROM sqlite_schema WHERE name = 'toolchat_format'`); err != nil {
		return err
	}
	if err := db.exec(`PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return migrate(ctx, goose.DialectSQLite3, s.writer, s.queue())
}

func (s *sqliteBackend) write(_ context.Context, change func(session) error) error {
	queued := &queuedChange{apply: change, done: make(chan struct{})}
	select {
	case s.changes <- queued:
		<-queued.done
		return queued.err
	case <-s.closing:
		return sql.ErrConnDone
	}
}

func (s *sqliteBackend) commitGroups() {
	defer close(s.closed)
	for {
		select {
		case first := <-s.changes:
			group, err := s.commit(first)
			for _, change := range group {
				change.err = cmp.Or(change.err, err)
				close(change.done)
			}
		case <-s.closing:
			return
		}
	}
}

// commit applies first and the changes that wait behind it in one transaction.
func (s *sqliteBackend) commit(first *queuedChange) ([]*queuedChange, error) {
	tx, err := s.writer.Begin()
	group := s.gather(first)
	if err != nil {
		return group, err
	}
	db := session{db: tx, now: sqliteNow, ctx: context.Background()}
	for _, change := range group {
		if err := change.applyAlone(db); err != nil {
			_ = tx.Rollback() // SQLite has done so itself if the disk is full.
			return group, err
		}
	}
	err = tx.Commit()
	if failure, ok := errors.AsType[*modernc.Error](err); ok && failure.Code() == codes.SQLITE_IOERR_FSYNC {
		err = fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return group, err
}

func (s *sqliteBackend) gather(first *queuedChange) []*queuedChange {
	group := []*queuedChange{first}
	for len(group) < largestGroup {
		select {
		case next := <-s.changes:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

// applyAlone keeps a change's failure from its group. An error means that it could not.
func (c *queuedChange) applyAlone(db session) error {
	if err := db.exec(`SAVEPOINT change`); err != nil {
		return err
	}
	if c.err = c.apply(db); c.err != nil {
		if err := db.exec(`ROLLBACK TO change`); err != nil {
			return err
		}
	}
	return db.exec(`RELEASE change`)
}

func (s *sqliteBackend) queue() riverdriver.Driver[*sql.Tx] { return riversqlite.New(s.writer) }

func (s *sqliteBackend) close() {
	close(s.closing)
	<-s.closed
	s.readers.Close()
	s.writer.Close()
}
