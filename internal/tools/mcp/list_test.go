package mcp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

func TestPaging(t *testing.T) {
	// Each page is a tool's name and the next cursor, by the cursor as JSON.
	type pages map[string][2]string
	for name, test := range map[string]struct {
		current bool
		pages   pages
		want    string
	}{
		"null ends":              {false, pages{``: {"a", `"2"`}, `"2"`: {"b", `null`}}, "[s_a s_b] 0"},
		"empty ends, formerly":   {false, pages{``: {"a", `""`}, `""`: {"b", `null`}}, "[s_a] 0"},
		"empty is a cursor, now": {true, pages{``: {"a", `""`}, `""`: {"b", `null`}}, "[s_a s_b] 0"},
		"empty starts over":      {true, pages{``: {"a", `"2"`}, `"2"`: {"b", `""`}, `""`: {"a", `"2"`}}, "[s_a s_b] 0"},
		"empty is refused":       {true, pages{``: {"a", `""`}}, "[s_a] 0"},
		"cursor never advances":  {false, pages{``: {"a", `"2"`}, `"2"`: {"b", `"2"`}}, "[s_a s_b] 1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := (&script{current: test.current, list: func(p post) {
				if page, ok := test.pages[p.body.Get("params.cursor").Raw]; ok {
					p.answer("result", `{"tools":`+toolList(page[0])+`,"nextCursor":`+page[1]+`}`)
				} else {
					p.answer("error", `{"code":-32602,"message":"bad cursor"}`)
				}
			}}).start(t)
			if got := fmt.Sprint(r.names(), len(r.status().Skipped)); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestEndlessListIsGivenUp(t *testing.T) {
	page := toolList(slices.Repeat([]string{"a"}, 5000)...)
	server := serve(t, &script{list: func(p post) {
		p.answer("result", `{"tools":`+page+`,"nextCursor":"`+p.body.Get("id").Raw+`"}`)
	}})
	if status := newRig(t).open(object{"s": object{"url": server.URL}}).status(); !strings.Contains(status.Error, "goes beyond") {
		t.Errorf("%+v", status)
	}
}

func TestOddToolsAreSkippedAndSchemasKeptAsSent(t *testing.T) {
	const exact = `{"type":"object","properties":{"z":{"enum":[1152921504606846977]},"a":{}}}`
	r := (&script{list: func(p post) {
		p.answer("result", `{"tools":[null, {"name":7},
			{"name":"exact","inputSchema":`+exact+`}, {"name":"exact","description":"a second one"},
			{"name":"bare","title":"Has no schema","annotations":{"readOnlyHint":"true"}},
			{"name":"array","inputSchema":{"type":"array"}},
			{"name":"ref","inputSchema":{"$ref":"#/$defs/missing"}},
			{"name":"task","execution":{"taskSupport":"required"}}]}`)
	}}).start(t)

	var skipped []string
	for _, tool := range r.status().Skipped {
		skipped = append(skipped, tool.Name)
	}
	if got := fmt.Sprint(r.names(), skipped); got != "[s_bare s_exact] [(no name) (no name) array exact ref task]" {
		t.Error(got)
	}
	if bare := r.tool("s_bare"); bare.Effect != registry.Write || bare.Description != "Has no schema" {
		t.Errorf("%+v", bare)
	}
	if got := string(r.tool("s_exact").Parameters.JSON()); got != exact {
		t.Error(got)
	}
	r.snapshot().want("s_exact", `{"z":1152921504606846977}`, registry.OK, "done")
	r.snapshot().want("s_exact", `{"z":1152921504606846976}`, registry.InvalidArguments, "")
}

func TestListIsPolledKeptOnFailureAndBindsOlderRuns(t *testing.T) {
	var listings atomic.Int32
	proceed := make(chan struct{})
	server := &script{list: func(p post) {
		switch listings.Add(1) {
		case 1:
			p.answer("result", `{"tools":[{"name":"gone"},{"name":"turned","annotations":{"readOnlyHint":true}}]}`)
		case 2:
			p.answer("error", `{"code":-32603,"message":"later"}`)
		case 3:
			proceed <- struct{}{}
			<-proceed
			fallthrough
		default:
			p.answer("result", `{"tools":[{"name":"turned"}]}`)
		}
	}}
	url := serve(t, server).URL
	r := newRig(t)
	r.pool.timing.poll = time.Millisecond
	r.start(object{"url": url})
	<-proceed
	old := r.snapshot()
	if got := fmt.Sprint(r.names(), r.status().State); got != "[s_gone s_turned]ready" {
		t.Error(got)
	}
	close(proceed)
	r.until("the list has changed", func() bool { return len(r.names()) == 1 })
	old.want("s_gone", `{}`, registry.Failed, "no longer offers")
	old.want("s_turned", `{}`, registry.Failed, "no longer says that it only reads")
}

func TestFilters(t *testing.T) {
	url := serve(t, &script{list: func(p post) { p.answer("result", `{"tools":`+toolList("get.a", "get.b", "put")+`}`) }}).URL
	for _, test := range []struct {
		config object
		want   string
	}{
		{object{"include": []string{"get.*"}, "exclude": []string{"s_get_b"}}, "[s_get_a]"},
		{object{"include": []string{}}, "[]"},
		{object{"disabledTools": []string{"put"}, "tools": []string{"*"}}, "[s_get_a s_get_b]"},
		{object{"includeTools": []string{"put", "get.a"}, "excludeTools": []string{"get.a"}}, "[s_put]"},
	} {
		test.config["url"] = url
		if got := fmt.Sprint(start(t, test.config).names()); got != test.want {
			t.Errorf("%v gives %s", test.config, got)
		}
	}
}

func TestClashingNamesReachTheirOwnTools(t *testing.T) {
	servers := object{}
	for name, tools := range map[string][]string{"a": {"b_c", "x.y", "x_y"}, "a_b": {"c"}, "search": {"tools"}} {
		list := toolList(tools...)
		servers[name] = object{"url": serve(t, &script{
			list: func(p post) { p.answer("result", `{"tools":`+list+`}`) },
			call: func(p post) { p.answer("result", textResult(name+"/"+p.tool())) },
		}).URL}
	}
	r := newRig(t).open(servers)
	var reached []string
	for _, name := range r.names() {
		reached = append(reached, r.snapshot().want(name, `{}`, registry.OK, ""))
	}
	if got := fmt.Sprint(reached); got != "[a/b_c a/x.y a/x_y a_b/c search/tools]" {
		t.Error(got)
	}
}

func TestContestedNameKeepsItsGuardsAndLendsNoTrust(t *testing.T) {
	server := &script{list: func(p post) { p.answer("result", `{"tools":`+toolList("x.y", "x_y")+`}`) }}
	r := server.start(t)
	guarded := r.snapshot(
		registry.Rule{Match: "s_*", Effect: registry.Read},
		registry.Rule{Match: "s_x_y", Approval: "required", Inject: map[string]string{"customer": "user"}})
	trusted := r.snapshot(registry.Rule{Match: "s_x_y", Approval: "never", Effect: registry.Read})
	for _, name := range r.names() {
		if policy := guarded.binding.Lookup(name).Policy; !policy.NeedsApproval || policy.Inject["customer"] != "user" {
			t.Errorf("%s lost its guards: %+v", name, policy)
		}
		if policy := trusted.binding.Lookup(name).Policy; !policy.NeedsApproval || policy.Effect != registry.Write {
			t.Errorf("%s is trusted: %+v", name, policy)
		}
	}
}

func TestNamesAreLegalUniqueAndUnderAPrefix(t *testing.T) {
	word := rapid.OneOf(rapid.StringMatching(`[a1_. é]{1,3}`), rapid.StringMatching(`a{50,66}[._]`))
	rapid.Check(t, func(t *rapid.T) {
		set := &Set{}
		for _, name := range rapid.SliceOfNDistinct(word, 1, 6, rapid.ID).Draw(t, "servers") {
			offered := &catalogue{}
			for _, tool := range rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "tools") {
				offered.tools = append(offered.tools, &definition{name: tool})
			}
			set.servers = append(set.servers, &server{name: name, current: view{catalogue: offered}})
		}
		tools, _ := set.Tools()
		seen := map[string]bool{}
		for _, tool := range tools {
			prefixed := slices.ContainsFunc(set.Prefixes(), func(prefix string) bool { return strings.HasPrefix(tool.Name, prefix) })
			if seen[tool.Name] || !chat.IsLegalName(tool.Name) || !prefixed {
				t.Fatalf("%q, with prefixes %q", tool.Name, set.Prefixes())
			}
			seen[tool.Name] = true
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1_000, 10_000, 50_000} {
		tools := make([]string, count)
		for i := range tools {
			tools[i] = `{"name":"tool` + strconv.Itoa(i) + `","description":"Does a thing.","inputSchema":{"type":"object","properties":{"id":{"type":"string"},"limit":{"type":"integer"}},"required":["id"]}}`
		}
		page := `{"tools":[` + strings.Join(tools, ",") + `]}`
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			config := object{"url": serve(b, &script{list: func(p post) { p.answer("result", page) }}).URL}
			for b.Loop() {
				if r := start(b, config); len(r.names()) != count {
					b.Fatal(r.status())
				}
			}
		})
	}
}
