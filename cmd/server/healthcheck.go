package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"toolchat/internal/config"
)

// healthcheckCommand is for the image, which has no curl.
type healthcheckCommand struct{}

func (healthcheckCommand) Run(flags config.Flags) error {
	// The file is the last resort: the service lives on when an edit has spoiled it.
	address := cmp.Or(flags.Listen, os.Getenv("TOOLCHAT_LISTEN"))
	if address == "" {
		settings, err := loadConfig(flags)
		if err != nil {
			return err
		}
		address = settings.Listen
	}
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	direct := &http.Client{Transport: &http.Transport{}, Timeout: 3 * time.Second}
	reply, err := direct.Get("http://" + address + "/healthz")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered /healthz with %s", address, reply.Status)
	}
	return nil
}
