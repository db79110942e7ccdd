package providertest_test

import (
	"strings"
	"testing"

	"toolchat/internal/provider/providertest"
)

func TestEachFaultInATranscriptIsFound(t *testing.T) {
	const round = `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"now","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"a","content":"1"}`
	const legal = `[{"role":"user","content":"hi"},` + round + `]`
	if err := providertest.CheckTranscript([]byte(legal)); err != nil {
		t.Fatal(err)
	}
	for _, change := range [][3]string{
		{`"tool_call_id":"a"`, `"tool_call_id":"b"`, "no open call"},
		{`"role":"tool","tool_call_id":"a"`, `"role":"user"`, "no result"},
		{round, round + "," + round, "used twice"},
		{`"now"`, `"docs.search"`, "illegal"},
		{`"{}"`, `""`, "no JSON object"},
		{`"1"`, `""`, "empty"},
		{`,"content":"1"`, ``, "content is required"},
		{`"content":null`, `"refusal":null`, "unknown or null"},
		{`"id":"a"`, `"index":0,"id":"a"`, "unknown or null"},
		{`"type":"function"`, `"type":""`, "type"},
		{`"hi"`, `"\ud83d"`, "valid JSON"},
	} {
		err := providertest.CheckTranscript([]byte(strings.Replace(legal, change[0], change[1], 1)))
		if err == nil || !strings.Contains(err.Error(), change[2]) {
			t.Errorf("with %s: got %v, want %q", change[1], err, change[2])
		}
	}
}
