// Package store keeps runs and conversations in SQLite or PostgreSQL, with one
// set of queries. It decides nothing: a caller reads, decides, and writes on the
// condition that what it read still holds.
package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/riverqueue/river/riverdriver"
)

var (
	// ErrNotFound says that there is no such run or conversation.
	ErrNotFound = errors.New("not found")
	// ErrConflict says that somebody else came first, and that nothing was written.
	ErrConflict = errors.New("changed by somebody else")
	// ErrUncertain wraps the error of a commit that may have happened all the same.
	ErrUncertain = errors.New("the commit's outcome is unknown")
)

// Store is an open database of the current format.
type Store struct {
	// reader sees all that has been committed.
	reader  session
	backend backend
}

// backend is all that differs between the databases.
type backend interface {
	// write runs change atomically and returns once that is durable.
	write(ctx context.Context, change func(session) error) error
	queue() riverdriver.Driver[*sql.Tx]
	close()
}

// Queue returns River's driver for this database.
func (s *Store) Queue() riverdriver.Driver[*sql.Tx] { return s.backend.queue() }

// Close waits for the writes that have begun.
func (s *Store) Close() { s.backend.close() }

// session is a pool or a transaction. In its queries, {now} is the database's
// clock in milliseconds, which all replicas share.
type session struct {
	db interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	now string
	ctx context.Context
	// timeout, if set, bounds each query.
	timeout time.Duration
}

func (s *Store) read(ctx context.Context) session {
	reader := s.reader
	reader.ctx = ctx
	return reader
}

func (s session) expand(query string) string { return strings.ReplaceAll(query, "{now}", s.now) }

func (s session) exec(query string, args ...any) error {
	_, err := s.db.ExecContext(s.ctx, s.expand(query), args...)
	return err
}

// swap runs a conditional statement, and returns ErrConflict if it changed no row.
func (s session) swap(query string, args ...any) error {
	result, err := s.db.ExecContext(s.ctx, s.expand(query), args...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err == nil && changed == 0 {
		return ErrConflict
	}
	return err
}

// all returns the rows of a query, each as scan reads it.
func all[T any](s session, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	if s.timeout > 0 {
		ctx, cancel := context.WithTimeout(s.ctx, s.timeout)
		defer cancel()
		s.ctx = ctx
	}
	rows, err := s.db.QueryContext(s.ctx, s.expand(query), args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// one returns the only row of a query, or ErrNotFound.
func one[T any](s session, scan func(*sql.Rows) (T, error), query string, args ...any) (value T, _ error) {
	values, err := all(s, scan, query, args...)
	switch {
	case err != nil:
		return value, err
	case len(values) == 0:
		return value, ErrNotFound
	}
	return values[0], nil
}

func scalar[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

func orNull(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }

// storable makes text from a model or a client fit for a column. PostgreSQL takes
// neither NUL nor invalid UTF-8.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
