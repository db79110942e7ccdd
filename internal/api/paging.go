package api

import (
	"cmp"
	"encoding/base64"

	"github.com/go-json-experiment/json"

	"toolchat/internal/problem"
	"toolchat/internal/runs"
	"toolchat/internal/runs/store"
)

const (
	defaultPageSize = 20
	maxPageSize     = 100
)

// page checks the parameters that all lists have.
func (x *exchange) page(caller, user, cursor string, limit int) (store.Page, error) {
	page := store.Page{Callers: runs.Visible(x.caller), User: user, Limit: cmp.Or(limit, defaultPageSize)}
	if limit < 0 || limit > maxPageSize || limit == 0 && x.request.URL.Query().Has("limit") {
		return page, problem.Invalid("limit", "must be from 1 to %d", maxPageSize)
	}
	if cursor != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(cursor)
		if err != nil || json.Unmarshal(decoded, &page.After, strictly) != nil || page.After.Name == "" {
			return page, problem.Invalid("cursor", "must be the next_cursor of the page before")
		}
	}
	if caller != "" {
		if page.Callers = []string{caller}; !x.caller.Sees(caller) {
			return page, problem.At(problem.Forbidden, "caller", "must be this key or one that it oversees")
		}
	}
	return page, cmp.Or(checkLabel("caller", caller), checkLabel("user", user))
}

func encodeCursor(cursor *store.Cursor) string {
	if cursor == nil {
		return ""
	}
	encoded, _ := json.Marshal(cursor) // A number and an id.
	return base64.RawURLEncoding.EncodeToString(encoded)
}
