package mcp

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"toolchat/internal/setting"
)

func TestCheck(t *testing.T) {
	for config, want := range map[string]string{
		`{"command":"npx","args":["-y","x"],"env":{"A":"b"}}`:                                                    "",
		`{"type":"stdio","command":"x","envFile":".env","dev":{"watch":"*"},"gallery":true,"version":"1"}`:       "",
		`{"transportType":"stdio","command":"x","autoApprove":["a"],"timeout":60,"disabled":false}`:              "",
		`{"type":"streamable-http","url":"https://example.com/mcp","headers":{"Authorization":"Bearer secret"}}`: "",
		`{"serverUrl":"https://example.com/sse"}`:                                                                "",
		`{"enabled":false}`: "",

		`{}`: "s: add command",
		`{"command":"x","url":"https://example.com"}`:                        "s.url: a server has a command or a url",
		`{"type":"ws","url":"wss://example.com"}`:                            `s.type: "ws" is not a transport`,
		`{"type":"http","command":"x"}`:                                      "s.type: stdio goes with command",
		`{"url":"example.com/secret"}`:                                       "s.url: write the server's address",
		`{"command":"x","headers":{"A":"secret"}}`:                           "s.headers: ",
		`{"command":"x","forward_headers":["A"]}`:                            "s.forward_headers: ",
		`{"command":"x","env":{"A=secret":""}}`:                              "s.env: ",
		`{"url":"https://example.com","forward_headers":["Mcp-Session-Id"]}`: "s.forward_headers: mcp-session-id belongs to the protocol",
		`{"url":"https://example.com","oauth2":{}}`:                          "s.oauth2.token_url: ",
	} {
		var server Config
		must(t, json.Unmarshal([]byte(config), &server, json.RejectUnknownMembers(true)))
		err := Check(map[string]Config{"s": server})
		fault, located := errors.AsType[*setting.Error](err)
		if want == "" && err != nil || want != "" && (!located || !strings.HasPrefix(fault.Error(), want) || strings.Contains(fault.Error(), "secret")) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}

func TestOtherClientsSettingsDoNotLoosenApproval(t *testing.T) {
	config := self("sdk")
	config["autoApprove"], config["alwaysAllow"], config["trust"] = []string{"write"}, []string{}, true
	r := start(t, config)
	if !r.snapshot().binding.Lookup("s_write").Policy.NeedsApproval {
		t.Error("it needs no approval")
	}
	if logged := r.logged(); strings.Count(logged, "is ignored: set approval") != 2 {
		t.Error(logged)
	}
}
