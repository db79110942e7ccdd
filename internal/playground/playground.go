// Package playground serves the web pages: the playground, and the API's
// reference. They load nothing from another origin and use only the public API.
package playground

import (
	"embed"
	"net/http"

	swagger "github.com/swaggest/swgui/v5/static"
	"github.com/vearutop/statigz"
)

//go:embed assets pages
var files embed.FS

const (
	basePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	// With no Trusted Types policy allowed, the browser refuses to turn any string into markup.
	strictPolicy = basePolicy + "img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
	// Swagger UI writes the contract's descriptions as markup, and has its icons in its style sheet.
	referencePolicy = basePolicy + "img-src 'self' data:"
)

// Routes returns a handler for GET and HEAD of each chi pattern. notFound answers
// for an asset that does not exist.
func Routes(notFound http.HandlerFunc) map[string]http.Handler {
	missing := statigz.OnNotFound(notFound)
	own := statigz.FileServer(files, missing)
	return map[string]http.Handler{
		"/":                 guard(strictPolicy, page("pages/playground.html")),
		"/docs":             guard(referencePolicy, page("pages/reference.html")),
		"/assets/*":         guard(strictPolicy, own),
		"/assets/swagger/*": guard(strictPolicy, http.StripPrefix("/assets/swagger", statigz.FileServer(swagger.FS, missing))),
	}
}

func page(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, name) })
}

func guard(policy string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-DNS-Prefetch-Control", "off") // A look-up of a link's host would tell that host what the model wrote.
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-cache") // Asset names do not change with the version.
		next.ServeHTTP(w, r)
	})
}
