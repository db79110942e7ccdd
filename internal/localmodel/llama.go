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
	"regexp"
	"slices"
	"strconv"
	"time"

	"toolchat/internal/child"
)

const (
	programName = "llama-server"
	// healthInterval is how often a loading model is asked whether it is ready.
	healthInterval = 100 * time.Millisecond
	// stopGrace is short, since the child has nothing to save.
	stopGrace = 2 * time.Second
)

var errNotInstalled = errors.New("llama.cpp is not installed; put its " + programName + " on PATH (https://github.com/ggml-org/llama.cpp)")

// llamaDefaults suit a chat service on a laptop. They are passed as variables,
// so that the user's own win, and a llama.cpp that lacks one ignores it.
var llamaDefaults = []string{
	"LLAMA_ARG_CTX_SIZE=16384", // A model's full context can take more memory than its weights.
	"LLAMA_ARG_CACHE_RAM=1024",
	"LLAMA_ARG_REASONING=off", // On a CPU, thinking adds minutes to each step.
	"LLAMA_ARG_UI=false",
}

// tuningVariable matches the variables of llama.cpp, its GPU drivers and its maths libraries.
var tuningVariable = regexp.MustCompile(`^(LLAMA|GGML|CUDA|HIP|HSA|ROCR|VK|ONEAPI|MKL|OMP|OPENBLAS|LD|DYLD)_`)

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
	cmd := exec.Command(program, "--model", weights, "--host", "127.0.0.1", "--port", port, "--jinja",
		"--alias", shardSuffix.ReplaceAllString(filepath.Base(weights), ".gguf"))
	tuning := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !tuningVariable.MatchString(variable) })
	// The key is not an argument, where other users could read it.
	cmd.Env = slices.Concat(llamaDefaults, tuning, []string{"LLAMA_API_KEY=" + apiKey})
	var output complaint
	cmd.Stderr = &output
	process, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("%s cannot be started: %w", programName, err)
	}
	defer context.AfterFunc(ctx, func() { process.Stop(stopGrace) })()

	for !healthy(ctx, origin) {
		select {
		case <-process.Done():
			return fmt.Errorf("%s could not load the model (%w): %s; check TOOLCHAT_LOCAL_MODEL, free some memory, or update llama.cpp",
				programName, process.Err(), output.String())
		case <-time.After(healthInterval):
		}
	}
	ready(origin + "/v1")
	// What it printed while it served may quote a conversation, so that is left out.
	return fmt.Errorf("%s ended (%w) and is being restarted", programName, process.Err())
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
