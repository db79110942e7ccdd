//go:build external

// Package model asks a real model, under llama.cpp, through `make run` and curl.
package model

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"toolchat/internal/testkit/packages"
	"toolchat/internal/testkit/running"
	"toolchat/internal/tools/builtin/builtintest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testModel returns the GGUF file, which is made once for each version of its recipe.
func testModel(t testing.TB) string {
	recipe := sha256.New()
	for _, name := range []string{"convert.py", "template.jinja", "requirements.txt"} {
		content, err := os.ReadFile(name)
		must(t, err)
		recipe.Write(content)
	}
	python := packages.Python(t, "requirements.txt")
	file := filepath.Join(python, fmt.Sprintf("smollm2-%x.gguf", recipe.Sum(nil)[:6]))
	if _, err := os.Stat(file); err != nil {
		running.Output(t, filepath.Join(python, "bin", "python"), "convert.py", file)
	}
	return file
}

// makeRun starts the service on the test model and on stand-ins for the tools'
// services, and waits until the model is ready. It also returns the path that
// the model has for this service alone.
func makeRun(t testing.TB, config string) (service *running.Service, weights string) {
	// Were it missing, make run would install it.
	_, err := exec.LookPath("llama-server")
	must(t, err)
	dir := t.TempDir()
	weights, configFile := filepath.Join(dir, "smollm2.gguf"), filepath.Join(dir, "toolchat.yaml")
	must(t, os.Symlink(testModel(t), weights))
	must(t, os.WriteFile(configFile, []byte(config), 0o600))
	weather := builtintest.NewOpenMeteo(t)

	cmd := exec.Command("make", "-C", running.Checkout(t), "run")
	cmd.Env = []string{
		"TOOLCHAT_LISTEN=127.0.0.1:0", "TOOLCHAT_DATA_DIR=" + dir, "TOOLCHAT_CONFIG=" + configFile, "TOOLCHAT_LOCAL_MODEL=" + weights,
		"TOOLCHAT_GEOCODING_URL=" + weather.GeocodingURL, "TOOLCHAT_WEATHER_URL=" + weather.ForecastURL,
		"TOOLCHAT_WIKIPEDIA_URL=" + builtintest.NewWikipedia(t).WikipediaURL,
		// One thread and one slot: the same sums in the same order, and no spinning on a busy machine.
		"LLAMA_ARG_THREADS=1", "MKL_NUM_THREADS=1", "OMP_NUM_THREADS=1", "LLAMA_ARG_N_PARALLEL=1", "LLAMA_ARG_CTX_SIZE=4096",
	}
	service = running.Start(t, cmd)
	if outcome := service.Await(`The local model .*(is ready|not available).*`); outcome[1] != "is ready" {
		t.Fatal(outcome[0])
	}
	return service, weights
}
