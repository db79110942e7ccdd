//go:build external

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// traffic is the soak's clients.
type traffic struct {
	*audit
	service client
	kinds   tally
	// leavers maps a script's ID to the function by which its client leaves.
	leavers sync.Map
}

var soakTools = []string{"read", "write", "pipe_read", "pipe_write", "web_read", "web_write"}

// troubledScript has a fault in one call of eight, and in one script of six a fault of the model.
func troubledScript(dice *rand.Rand, id string, tools ...string) *script {
	s := randomScript(dice, id, tools...)
	for _, calls := range s.Steps {
		for i := range calls {
			if dice.IntN(8) == 0 {
				calls[i].Fault = oneOf(dice, fails, stalls, hangsUp)
			}
			// This one ends a process, whose other callers then wait for its restart.
			if calls[i].Fault == hangsUp && strings.HasPrefix(calls[i].Tool, "pipe") && dice.IntN(4) > 0 {
				calls[i].Fault = fails
			}
		}
	}
	if dice.IntN(6) == 0 {
		s.Fault, s.FaultStep = oneOf(dice, fails, stalls, hangsUp, stallsMidway, hangsUpMidway), dice.IntN(len(s.Steps)+1)
	}
	return s
}

// send plays one client, of a kind that its number and the seed decide.
func (c *traffic) send(number int) {
	dice, id := rand.New(rand.NewPCG(*seed, uint64(number))), fmt.Sprint("n", number)
	s, stream := troubledScript(dice, id, soakTools...), dice.IntN(2) == 0
	kind := oneOf(dice, "blocking", "blocking", "streamed", "streamed", "openai", "invoke", "leaving",
		"stored", "background", "conversation", "approval", "leaving stored")
	c.kinds.add(kind)
	switch kind {
	case "blocking", "streamed":
		c.expectRun(s, c.service.chat(s.request("stream", kind == "streamed")))
	case "openai":
		c.complete(troubledScript(dice, id, "unseen_read"), stream)
	case "invoke":
		c.invoke(s.Steps[0][0])
	case "leaving":
		c.leave(troubledScript(dice, id, "unseen_read", "unseen_write"), "stream", stream)
	case "stored":
		c.expectRun(s, c.service.keyed(id).chat(s.request("stream", stream)))
	case "background":
		c.follow(s, c.service.chat(s.request("background", true)))
	case "conversation":
		for _, turn := range []*script{s, troubledScript(dice, id+"b", soakTools...)} {
			c.expectRun(turn, c.service.chat(turn.request("conversation", id, "stream", stream)))
		}
	case "approval":
		s = troubledScript(dice, id, "refund", "refund", "read")
		got := c.service.chat(s.request("stream", stream))
		for run := got.run(); run.Get("status").Str == "requires_action"; run = got.run() {
			got = c.service.post("/v1/runs/"+run.Get("id").Str+"/approvals", decisions(run))
		}
		c.expectRun(s, got)
	case "leaving stored":
		c.leave(troubledScript(dice, id, "unseen_read", "unseen_write"), "stream", stream, "store", true)
	}
}

// expectRun wants the script's answer, or the run so far with the model's failure.
func (c *traffic) expectRun(s *script, got reply) {
	run := got.run()
	if !got.answers(s) && !blamesTheModel(s, run.Get("error.code")) {
		c.faultf("%s: %v", encode(s), got)
	}
	if run.Exists() {
		c.noteRun(run)
	}
}

// blamesTheModel allows a timeout for any script, since a busy machine can cause one.
func blamesTheModel(s *script, code gjson.Result) bool {
	return code.Str == "provider_timeout" || s.Fault != "" && strings.HasPrefix(code.Str, "provider_")
}

func (c *traffic) follow(s *script, accepted reply) {
	if accepted.status != http.StatusAccepted {
		c.faultf("%s was not accepted: %v", s.ID, accepted)
		return
	}
	c.expectRun(s, c.service.get("/v1/runs/"+accepted.get("id").Str+"/events"))
}

func (c *traffic) complete(s *script, stream bool) {
	got := c.service.post("/v1/chat/completions", s.request("stream", stream))
	last := got.body[max(0, strings.LastIndex(got.body, `{"error"`)):]
	if !strings.Contains(got.body, `"content":"`+s.ID+`"`) && !blamesTheModel(s, gjson.Get(last, "error.code")) {
		c.faultf("%s: %v", encode(s), got)
	}
}

func (c *traffic) invoke(asked call) {
	c.asked.add(asked.Tool)
	got := c.service.post("/v1/tools/"+asked.Tool+"/invoke", object{"args": asked})
	if got.status != http.StatusOK {
		c.faultf("invoking %+v: %v", asked, got)
		return
	}
	c.noteExecution(got.get("execution"), got.get("message"))
}

// leave hangs up while the model or a tool is at work on the script.
func (c *traffic) leave(s *script, fields ...any) {
	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	c.leavers.Store(s.ID, hangUp)
	defer c.leavers.Delete(s.ID)
	if c.service.until(ctx).chat(s.request(fields...)).err != nil {
		c.kinds.add("left")
	}
}

func (c *traffic) meet(v visit) {
	entry, _ := c.leavers.Load(v.scriptID())
	if hangUp, ok := entry.(context.CancelFunc); ok && rand.N(2) == 0 {
		hangUp()
	}
}
