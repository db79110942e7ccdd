// Shop stands in for your own order system in docs/support-bot.md. It listens at
// SHOP_URL, answers to SHOP_TOKEN, and keeps its orders in memory.
package main

import (
	"crypto/subtle"
	"encoding/json"
	"log"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"
)

type order struct {
	ID     string `json:"id"`
	Item   string `json:"item"`
	Status string `json:"status"`
}

type shop struct {
	token string

	mu sync.Mutex
	// orders are by customer, so no request can reach another customer's.
	orders map[string][]order
}

func main() {
	address, err := url.Parse(os.Getenv("SHOP_URL"))
	if err != nil || address.Host == "" || os.Getenv("SHOP_TOKEN") == "" {
		log.Fatal("set SHOP_TOKEN, and SHOP_URL to an address such as http://localhost:9090")
	}
	s := &shop{token: os.Getenv("SHOP_TOKEN"), orders: map[string][]order{
		"alice": {{"A-1", "kettle", "delivered"}, {"A-2", "teapot", "shipped"}},
		"bob":   {{"B-1", "toaster", "delivered"}},
	}}
	http.HandleFunc("GET /customers/{customer}/orders", s.route(list))
	http.HandleFunc("POST /customers/{customer}/orders/{id}/refund", s.route(refund))
	server := &http.Server{Addr: address.Host, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// route checks the token, and shows handle only the orders of the customer in the path.
func (s *shop) route(handle func(*http.Request, []order) (status int, body any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "Send the shop's token.", http.StatusUnauthorized)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		status, body := handle(r, s.orders[r.PathValue("customer")])
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has left.
	}
}

func list(_ *http.Request, orders []order) (int, any) {
	return http.StatusOK, append([]order{}, orders...)
}

func refund(r *http.Request, orders []order) (int, any) {
	at := slices.IndexFunc(orders, func(o order) bool { return o.ID == r.PathValue("id") })
	switch {
	case at < 0:
		return http.StatusNotFound, "This customer has no such order."
	case orders[at].Status == "refunded":
		return http.StatusConflict, "The order has been refunded already."
	}
	orders[at].Status = "refunded"
	return http.StatusOK, orders[at]
}
