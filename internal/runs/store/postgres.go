package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	postgresNow         = `CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)`
	postgresConnections = 16
	connectTimeout      = 3 * time.Second
	// answerTimeout ends the wait for a server that has stopped answering.
	answerTimeout = 10 * time.Second
)

// ErrBadURL stands in for pgx's own error, which may quote the password.
var ErrBadURL = errors.New("must be a PostgreSQL URL, such as postgres://user:password@host:5432/toolchat")

type postgresBackend struct{ db *sql.DB }

// OpenPostgres connects to the database at url and migrates it.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	p := &postgresBackend{stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, connection *pgx.Conn) error {
		// The server takes back the locks of a replica that froze in a transaction.
		_, err := connection.Exec(ctx, `SET idle_in_transaction_session_timeout = '5s'`)
		return err
	}))}
	p.db.SetMaxOpenConns(postgresConnections)
	p.db.SetMaxIdleConns(postgresConnections)
	if err := p.migrate(ctx); err != nil {
		p.close()
		return nil, err
	}
	return &Store{reader: session{db: p.db, now: postgresNow, timeout: answerTimeout}, backend: p}, nil
}

func (p *postgresBackend) migrate(ctx context.Context) error {
	lock, err := p.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback() }() // It only holds the lock.
	// The lock's transaction is idle while other connections migrate.
	_, err = lock.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '30s'; SELECT pg_advisory_xact_lock(hashtext('toolchat_format'))`)
	if err != nil {
		return err
	}
	if err := checkFormat(session{db: p.db, ctx: ctx}, `SELECT COUNT(to_regclass('toolchat_format'))`); err != nil {
		return err
	}
	return migrate(ctx, goose.DialectPostgres, p.db, p.queue())
}

func (p *postgresBackend) write(ctx context.Context, change func(session) error) error {
	// A client that hangs up must not leave the commit in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	tx, err := p.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(session{db: tx, now: postgresNow, ctx: ctx}); err != nil {
		_ = tx.Rollback() // If this fails the connection is gone, which rolls back too.
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return nil
}

func (p *postgresBackend) queue() riverdriver.Driver[*sql.Tx] { return riverdatabasesql.New(p.db) }

func (p *postgresBackend) close() { p.db.Close() }
