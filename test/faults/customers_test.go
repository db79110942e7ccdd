//go:build external

package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"

	"github.com/tidwall/gjson"

	"toolchat/internal/provider/providertest"
)

// customers are the crash tests' clients. They retry as the manual tells them to.
type customers struct {
	*audit
	pick func() client
	// acknowledged maps the id of each run that a client was told of to how it saw it end.
	acknowledged sync.Map
	kinds        tally
}

func newCustomers(f *fleet) *customers { return &customers{audit: newAudit(f.world), pick: f.pick} }

// visit plays one client, of a kind that its number and the seed decide.
func (c *customers) visit(number int) {
	dice, id := rand.New(rand.NewPCG(*seed, uint64(number))), fmt.Sprint("n", number)
	next := func(id string) *script { return randomScript(dice, id, "write", "write", "read") }
	kind := oneOf(dice, "keyed", "keyed stream", "background", "stored stream", "conversation", "approval", "invoke")
	c.kinds.add(kind)
	switch kind {
	case "keyed", "keyed stream":
		c.insist(next(id), "stream", kind == "keyed stream")
	case "background":
		c.submit(id, next, "background", true)
	case "stored stream":
		c.submit(id, next, "store", true, "stream", true)
	case "conversation":
		c.converse(id, next(id), next(id+"b"), next(id+"c"))
	case "approval":
		c.insist(randomScript(dice, id, "refund", "refund", "write"))
	case "invoke":
		c.invoke(newScript(id, "write").Steps[0][0])
	}
}

// retry repeats a request while it gets no whole reply, or a failure that is retryable.
func (c *customers) retry(send func() reply) (got reply) {
	if err := poll(func() error {
		got = send()
		if got.status == 0 || got.get("retryable").Bool() || got.run().Get("error.retryable").Bool() {
			c.kinds.add("retries")
			return fmt.Errorf("retried in vain: %v", got)
		}
		return nil
	}); err != nil {
		c.faultf("%v", err)
	}
	return got
}

// insist sends the script under one key until it has its run.
func (c *customers) insist(s *script, fields ...any) {
	got := c.retry(func() reply { return c.pick().keyed(s.ID).chat(s.request(fields...)) })
	switch run := got.run(); {
	case got.answers(s):
		c.sawEnd(run)
	case run.Get("status").Str == "requires_action":
		c.await(run.Get("id").Str)
	default:
		c.faultf("%s ended with %v", s.ID, got)
	}
}

// submit has no key, so it may not repeat a request. Until one is acknowledged, it makes a new one.
func (c *customers) submit(id string, next func(id string) *script, fields ...any) {
	tries := 0
	if err := poll(func() error {
		tries++
		got := c.pick().chat(next(fmt.Sprint(id, "try", tries)).request(fields...))
		runID := got.header.Get("X-Run-Id")
		if got.status == http.StatusAccepted {
			runID = got.get("id").Str
		}
		if runID == "" {
			return fmt.Errorf("%s was never acknowledged: %v", id, got)
		}
		c.await(runID)
		return nil
	}); err != nil {
		c.faultf("%v", err)
	}
}

func (c *customers) await(runID string) {
	if run, err := finish(c.pick, runID); err != nil {
		c.faultf("%v", err)
	} else {
		c.sawEnd(run)
	}
}

func (c *customers) sawEnd(run gjson.Result) {
	c.acknowledged.Store(run.Get("id").Str, run)
	c.noteRun(run)
}

func (c *customers) converse(id string, turns ...*script) {
	var want []string
	for _, turn := range turns {
		c.insist(turn, "conversation", id)
		want = append(want, encode(turn))
	}
	got := c.retry(func() reply { return c.pick().get("/v1/conversations/" + id) })
	if err := providertest.CheckTranscript([]byte(got.get("messages").Raw)); err != nil {
		c.faultf("the conversation %s: %v: %v", id, err, got)
	}
	if asked := got.get(`messages.#(role=="user")#.content`).Value(); encode(asked) != encode(want) {
		c.faultf("the conversation %s does not have each turn once and in order: %v", id, asked)
	}
}

func (c *customers) invoke(asked call) {
	got := c.retry(func() reply {
		return c.pick().keyed(asked.Op).post("/v1/tools/"+asked.Tool+"/invoke", object{"args": asked})
	})
	if got.status != http.StatusOK {
		c.faultf("invoking %s: %v", asked.Op, got)
		return
	}
	c.noteExecution(got.get("execution"), got.get("message"))
}

// checkStore reads every stored run, also those that no client was told of.
func (c *customers) checkStore() (acknowledged int) {
	var ends tally
	stored, runOfScript := map[string]gjson.Result{}, map[string]string{}
	for _, id := range c.listRuns() {
		run, err := finish(c.pick, id)
		must(c.t, err)
		stored[id] = run
		c.noteRun(run)
		ends.add(run.Get("status").Str + run.Get("error.code").Str)
		asked := run.Get(`messages.#(role=="user")#.content|@reverse|0|@fromstr|id`).Str
		if asked == "" {
			continue // An invocation.
		}
		if other := runOfScript[asked]; other != "" {
			c.faultf("%s has two runs: %s and %s", asked, other, id)
		}
		runOfScript[asked] = id
		if run.Get("output").Str != asked {
			c.faultf("%s did not go to the end of its script: %.3000s", id, run.Raw)
		}
	}
	for id, value := range c.acknowledged.Range {
		acknowledged++
		seen, _ := value.(gjson.Result)
		if now := stored[fmt.Sprint(id)]; now.Get("messages").Raw != seen.Get("messages").Raw {
			c.faultf("%s is lost or has changed. Its client saw\n%.2000s\nand the store has\n%.2000s", id, seen.Raw, now.Raw)
		}
	}
	for op := range c.writes.all() {
		if _, recorded := c.executions[op]; !recorded {
			c.faultf("the write %s happened, and no run has it", op)
		}
	}
	c.t.Logf("%d runs were acknowledged and %d are stored: %v; clients: %v", acknowledged, len(stored), &ends, &c.kinds)
	return acknowledged
}

func (c *customers) listRuns() (ids []string) {
	for query := (url.Values{"limit": {"100"}}); ; {
		page := c.retry(func() reply { return c.pick().get("/v1/runs?" + query.Encode()) })
		for _, id := range page.get("runs.#.id").Array() {
			ids = append(ids, id.Str)
		}
		if !page.get("next_cursor").Exists() {
			return ids
		}
		query.Set("cursor", page.get("next_cursor").Str)
	}
}
