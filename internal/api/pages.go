package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	contract "toolchat/api"
	"toolchat/internal/playground"
)

// mountPages adds what people and their tools read, none of which needs a key.
func mountPages(router *chi.Mux) {
	routes := playground.Routes(router.NotFoundHandler())
	routes["/openapi.yaml"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = exchangeOf(w).send(contract.OpenAPI)
	})
	for pattern, handler := range routes {
		router.Method(http.MethodGet, pattern, handler)
		router.Method(http.MethodHead, pattern, handler)
	}
}
