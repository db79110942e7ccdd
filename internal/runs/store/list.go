package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Page selects part of a list, which has the latest first.
type Page struct {
	// Callers is nil for all.
	Callers []string
	// User is empty for all.
	User string
	// After is the zero Cursor for the first page.
	After Cursor
	Limit int
}

// Cursor is an item's place in a list.
type Cursor struct {
	Micros int64  `json:"t"`
	Name   string `json:"n"`
}

// RunFilter narrows a list of runs by the fields that are set.
type RunFilter struct {
	Status, Tool, Conversation string
	Since                      time.Time
}

// conditions builds a WHERE clause. Its first argument is left for the caller's name.
type conditions struct {
	clauses []string
	args    []any
}

// add appends clause, in which ? stands for value, unless value is "".
func (c *conditions) add(clause string, value any) {
	if value == "" {
		return
	}
	c.args = append(c.args, value)
	c.clauses = append(c.clauses, strings.ReplaceAll(clause, "?", fmt.Sprintf("$%d", len(c.args)+1)))
}

// listing is how one table is listed. Each index starts with the caller, so a
// page is merged from one short scan for each caller.
type listing[T any] struct {
	table, query string
	// caller, time and name are the columns or expressions that give the order.
	caller, time, name string
	conditions
	scan   func(*sql.Rows) (T, error)
	cursor func(T) Cursor
}

// Runs returns a page of runs, and the cursor of the next if there is one.
func (s *Store) Runs(ctx context.Context, page Page, filter RunFilter) ([]*Run, *Cursor, error) {
	l := listing[*Run]{
		table: "runs", query: selectRuns + "runs", caller: "caller", time: "created_at", name: "id", scan: scanRun,
		cursor: func(run *Run) Cursor { return Cursor{run.CreatedAt.UnixMicro(), run.ID} },
	}
	// SQLite has no statistics to choose by, so only the filter that is likely to
	// be the narrowest is written in a form that an index can serve.
	user, status, tool := `end_user || '' = ?`, `status || '' = ?`, `EXISTS (SELECT 1 FROM run_tools WHERE run_id = id AND tool = ?)`
	switch {
	case filter.Conversation != "":
		l.time = "created_at + 0"
	case filter.Status != "" && filter.Status != "completed":
		status = `status = ?`
	case page.User != "":
		user = `end_user = ?`
	case filter.Tool != "":
		l.query, l.caller, l.time, tool = selectRuns+"run_tools JOIN runs ON id = run_id", "run_caller", "run_created_at", `tool = ?`
	default:
		status = `status = ?`
	}
	l.add(`conversation = ?`, filter.Conversation)
	l.add(user, page.User)
	l.add(status, filter.Status)
	l.add(tool, filter.Tool)
	if !filter.Since.IsZero() {
		l.add(l.time+` >= CAST(? AS BIGINT)`, filter.Since.UnixMicro())
	}
	return l.page(s.read(ctx), page)
}

// Conversations returns a page of conversations, and the cursor of the next if there is one.
func (s *Store) Conversations(ctx context.Context, page Page) ([]*Conversation, *Cursor, error) {
	l := listing[*Conversation]{
		table: "conversations", query: selectConversations, scan: scanConversation,
		caller: "caller", time: "updated_at", name: "CAST(version AS TEXT)",
		cursor: func(c *Conversation) Cursor { return Cursor{c.UpdatedAt.UnixMicro(), fmt.Sprint(c.version)} },
	}
	l.add(`end_user = ?`, page.User)
	return l.page(s.read(ctx), page)
}

func (l *listing[T]) page(db session, page Page) (items []T, next *Cursor, err error) {
	if page.Callers == nil {
		if page.Callers, err = callersIn(db, l.table); err != nil {
			return nil, nil, err
		}
	}
	if page.After != (Cursor{}) {
		l.add(l.time+` <= ?`, page.After.Micros)
		l.add(fmt.Sprintf(`(%s < $%d OR %s < ?)`, l.time, len(l.args)+1, l.name), storable(page.After.Name))
	}
	query := fmt.Sprintf(`%s WHERE %s ORDER BY %s DESC, %s DESC LIMIT %d`,
		l.query, strings.Join(append(l.clauses, l.caller+" = $1"), " AND "), l.time, l.name, page.Limit+1)
	for _, caller := range page.Callers {
		found, err := all(db, l.scan, query, append([]any{caller}, l.args...)...)
		if err != nil {
			return nil, nil, err
		}
		items = append(items, found...)
		slices.SortFunc(items, func(a, b T) int {
			first, second := l.cursor(a), l.cursor(b)
			return cmp.Or(cmp.Compare(second.Micros, first.Micros), cmp.Compare(second.Name, first.Name))
		})
		items = items[:min(len(items), page.Limit+1)]
	}
	if len(items) <= page.Limit {
		return items, nil, nil
	}
	return items[:page.Limit], new(l.cursor(items[page.Limit-1])), nil
}

// ConversationCallers returns the callers that have conversations, also those whose key has gone.
func (s *Store) ConversationCallers(ctx context.Context) ([]string, error) {
	return callersIn(s.read(ctx), "conversations")
}

// callersIn hops along an index, where DISTINCT would read all of it.
func callersIn(db session, table string) ([]string, error) {
	return all(db, scalar[string], fmt.Sprintf(`WITH RECURSIVE callers (name) AS (
		SELECT MIN(caller) FROM %[1]s
		UNION ALL SELECT (SELECT MIN(caller) FROM %[1]s WHERE caller > name) FROM callers WHERE name IS NOT NULL
	) SELECT name FROM callers WHERE name IS NOT NULL`, table))
}
