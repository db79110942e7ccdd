package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
)

type keygenCommand struct {
	Name string `arg:"" optional:"" default:"web" help:"The key's name in the config, the logs and the metrics."`
}

// Run prints YAML, with the key itself on standard error so that it stays out of a redirect.
func (c keygenCommand) Run() error {
	key := "tc_" + rand.Text()
	fmt.Fprintf(os.Stderr, "Give this key to the client. It is stored nowhere:\n\n    %s\n\nAdd its hash to the config:\n\n", key)
	_, err := fmt.Printf("keys:\n  %q: {key_sha256: \"%x\"}\n", c.Name, sha256.Sum256([]byte(key)))
	return err
}
