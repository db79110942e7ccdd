package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	contract "toolchat/api"
)

// mountPages adds what people and their tools read, none of which needs a key.
func mountPages(router chi.Router) {
	router.Get("/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_ = exchangeOf(w).send(contract.OpenAPI)
	})
}
