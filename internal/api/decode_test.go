package api

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/problem"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"messages":[{"role":"user","content":[{"type":"text","text":"a"}]}],"stop":"x","client_tools":[{"name":"a","parameters":{}}]}`))
	f.Add([]byte(`{"messages":[{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f"}}]}],"tools":[{"type":"function"}],"n":1}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var request ChatRequest
		for _, target := range []any{&request, new(CompletionRequest), new(InvokeRequest), new(ApprovalRequest)} {
			if err := decodeBody(body, target); err != nil && problem.From(err).Code.Status() != http.StatusBadRequest {
				t.Fatalf("%T: %v", target, err)
			}
		}
		if decodeBody(body, &request) == nil {
			if echoed, err := json.Marshal(request.Messages, asReceived); err != nil || !jsontext.Value(echoed).IsValid() {
				t.Fatalf("echoed %s, %v", echoed, err)
			}
		}
	})
}
