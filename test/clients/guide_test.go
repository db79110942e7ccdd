//go:build external

package clients_test

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolchat/internal/child"
	"toolchat/internal/provider/providertest"
)

// TestSupportBotGuide runs the guide's commands in one shell, on ports that are free.
func TestSupportBotGuide(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	run(t, checkout, nil, "go", "build", "-o", filepath.Join(bin, "toolchat"), "./cmd/server")
	model := providertest.New(t,
		providertest.Calls(providertest.Call{ID: "call_1", Name: "order_list", Arguments: `{}`}),
		providertest.Text("The kettle has arrived, and the teapot is on its way."),
		providertest.Calls(providertest.Call{ID: "call_2", Name: "order_refund", Arguments: `{"id":"A-1"}`}),
		providertest.Text("The kettle has been refunded."))
	guide := map[string]string{}
	for _, block := range blocksOf(t, "support-bot.md") {
		guide[block.language] += block.text
	}
	script := strings.NewReplacer("127.0.0.1:8080", freeAddress(t), "127.0.0.1:9090", freeAddress(t)).Replace(guide["sh"])

	var output, complaints bytes.Buffer
	shell := exec.Command("sh", "-c", script)
	shell.Dir, shell.Stdout, shell.Stderr = checkout, &output, &complaints
	shell.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"),
		"OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=", "TOOLCHAT_DATABASE_URL=", "SUPPORT_MODEL="+providertest.Model)
	process, err := child.Start(shell) // Nothing that the shell starts outlives it.
	must(t, err)
	select {
	case <-process.Done():
	case <-time.After(5 * time.Minute):
		process.Stop(time.Second)
	}

	if output.String() != guide["text"] {
		t.Fatalf("the commands printed:\n%s%s\nthe guide says:\n%s", &output, &complaints, guide["text"])
	}
	if offered := model.Requests()[0].Get("tools.#.function.parameters.properties.customer").Raw; offered != "[]" {
		t.Errorf("the model saw the injected argument: %s", offered)
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
