package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/cors"

	"toolchat/internal/config"
	"toolchat/internal/problem"
)

// admit lets a request through if its sender may use the route now.
func (s *Server) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := exchangeOf(w)
		if strings.HasPrefix(r.URL.Path, "/v1/") || r.URL.Path == "/metrics" {
			if err := x.identify(); err != nil {
				x.fail(err)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (x *exchange) identify() error {
	keys := x.snapshot.Keys
	if keys.Open() {
		if err := x.checkBrowser(); err != nil {
			return err
		}
	}
	scheme, key, _ := strings.Cut(x.request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		key = ""
	}
	if x.caller = keys.Authenticate(strings.TrimSpace(key)); x.caller == nil {
		x.Header().Set("WWW-Authenticate", "Bearer")
		return problem.New(problem.Unauthorized, "Send a valid key as `Authorization: Bearer <key>`.")
	}
	return x.caller.CountRequest()
}

var crossOrigin = http.NewCrossOriginProtection()

// checkBrowser keeps web pages away from a service that has no key, whether they
// post to it from another site or point a name of their own at loopback.
func (x *exchange) checkBrowser() error {
	r, settings := x.request, x.snapshot.Config
	if settings.Auth != config.AuthNone && !isLoopbackHost(r.Host) {
		return problem.New(problem.Forbidden, "Without a key the service answers to localhost only. "+
			"Set TOOLCHAT_API_KEY, or `auth: none` behind a gateway.")
	}
	// The check passes every GET, and ours have something to hide too.
	asPost := http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}
	if crossOrigin.Check(&asPost) != nil && !allowsOrigin(settings, r.Header.Get("Origin")) {
		return problem.New(problem.Forbidden, "Pages of other sites may not call the service. List this one under cors.origins.")
	}
	return nil
}

func isLoopbackHost(hostPort string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

func allowsOrigin(settings *config.Config, origin string) bool {
	return slices.ContainsFunc(settings.CORS.Origins, func(allowed string) bool { return allowed == "*" || strings.EqualFold(allowed, origin) })
}

// cors answers for the configured origins. Other requests do not pay for it.
func (s *Server) cors(next http.Handler) http.Handler {
	withCORS := cors.Handler(cors.Options{
		AllowOriginFunc: func(*http.Request, string) bool { return true },
		AllowedMethods:  []string{http.MethodGet, http.MethodPost, http.MethodDelete},
		AllowedHeaders:  []string{"*"},
		ExposedHeaders:  []string{"Location", "Retry-After", "X-Request-Id", "X-Run-Id", "X-Should-Retry"},
		MaxAge:          600,
	})(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && allowsOrigin(exchangeOf(w).snapshot.Config, origin) {
			withCORS.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func overloaded(what string) error {
	refusal := problem.New(problem.Overloaded, "The service holds as many %s as it may. Try again shortly.", what)
	refusal.RetryAfter = time.Second
	return refusal
}

// forwardedHeader returns the client's headers that tools may get. The service's
// own key is never among them.
func (x *exchange) forwardedHeader() http.Header {
	header := x.snapshot.Registry.Forwarded(x.request.Header)
	if !x.snapshot.Keys.Open() {
		delete(header, "Authorization")
	}
	return header
}
