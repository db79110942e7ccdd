package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

// Format is the version of the newest migration.
const Format = 1

//go:embed migrations/*.sql
var migrations embed.FS

// NewerError refuses a database that a later release has migrated.
type NewerError struct{ Format int64 }

func (e *NewerError) Error() string {
	return fmt.Sprintf("the database has format %d, from a newer release of toolchat, and this one knows formats up to %d; "+
		"run that release, or use another database", e.Format, Format)
}

// checkFormat only reads. tableQuery counts the tables named toolchat_format.
func checkFormat(db session, tableQuery string) error {
	tables, err := one(db, scalar[int], tableQuery)
	if err != nil || tables == 0 {
		return err
	}
	format, err := one(db, scalar[int64], `SELECT COALESCE(MAX(version_id), 0) FROM toolchat_format`)
	if err == nil && format > Format {
		return &NewerError{format}
	}
	return err
}

// migrate brings our tables and River's up to date. The caller keeps other processes out.
func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, queue riverdriver.Driver[*sql.Tx]) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(dialect, db, files, goose.WithTableName("toolchat_format"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(queue, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}
