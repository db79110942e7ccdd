package localmodel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	programName = "llama-server"
	// healthInterval is how often a loading model is asked whether it is ready.
	healthInterval = 100 * time.Millisecond
)

var errNotInstalled = errors.New("llama.cpp is not installed; `make run` installs it, or put its " + programName + " on PATH")

// llamaDefaults suit a chat service on a laptop. They are passed as variables,
// so that the user's own win, and a llama.cpp that lacks one ignores it.
var llamaDefaults = []string{
	"LLAMA_ARG_CTX_SIZE=16384", // A model's full context can take more memory than its weights.
	"LLAMA_ARG_CACHE_RAM=1024",
	"LLAMA_ARG_REASONING=off", // On a CPU, thinking adds minutes to each step.
	"LLAMA_ARG_UI=false",
}

// findProgram looks on PATH, and then where scripts/llama.sh installs.
func findProgram() (string, error) {
	if program, err := exec.LookPath(programName); err == nil {
		return program, nil
	}
	if cache, err := os.UserCacheDir(); err == nil {
		if program, err := exec.LookPath(filepath.Join(cache, "toolchat", "llama.cpp", "bin", programName)); err == nil {
			return program, nil
		}
	}
	return "", errNotInstalled
}

// runLlama serves the weights until the child or ctx ends, and returns why it
// stopped. It calls ready once the model has loaded.
func runLlama(ctx context.Context, program, weights, apiKey string, ready func(baseURL string)) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	origin := "http://127.0.0.1:" + port
	cmd := exec.CommandContext(ctx, program, "--model", weights, "--host", "127.0.0.1", "--port", port, "--jinja",
		"--alias", strings.TrimSuffix(filepath.Base(weights), ".gguf"))
	// The key is not an argument, where other users could read it.
	cmd.Env = slices.Concat(llamaDefaults, os.Environ(), []string{"LLAMA_API_KEY=" + apiKey, "LLAMA_ARG_API_KEY=" + apiKey})
	var output complaint
	cmd.Stderr = &output
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%s cannot be started: %w", programName, err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState says how it ended.
	}()

	for !healthy(ctx, origin) {
		select {
		case <-exited:
			return fmt.Errorf("%s could not load the model (%s): %s; check TOOLCHAT_LOCAL_MODEL, free some memory, or update llama.cpp",
				programName, cmd.ProcessState, output.String())
		case <-time.After(healthInterval):
		}
	}
	ready(origin + "/v1")
	<-exited
	// What it printed while it served may quote a conversation, so that is left out.
	return fmt.Errorf("%s ended (%s) and is being restarted", programName, cmd.ProcessState)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

// healthy reports whether the model has loaded; until then llama.cpp answers 503.
func healthy(ctx context.Context, origin string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/health", nil)
	if err != nil {
		return false
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}
