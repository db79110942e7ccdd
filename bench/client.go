package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/bench/internal/script"
)

// conversation is one request, and the model's part in answering it.
type conversation struct {
	*script.Script
	// history comes before the question.
	history []string
	// remembered is how many messages the server holds from earlier turns.
	remembered int
	// members are added to the request, each with a comma after it.
	members string
	stream  bool
	// compatible uses OpenAI's protocol, which returns only the answer.
	compatible bool
}

// timing is what a client saw of one request.
type timing struct {
	latency time.Duration
	// held is how long each token took from the provider to the client.
	held []time.Duration
}

// converse holds a conversation and checks the reply.
func (s *server) converse(ctx context.Context, c conversation) (timing, error) {
	c.Unchecked = s.bytesOnly
	defer s.lab.provider.Expect(c.Script)()
	path, body := "/v1/chat", c.body()
	if c.compatible {
		path += "/completions"
	}
	var seen timing
	var reply string
	var err error
	began := time.Now()
	if c.stream {
		reply, seen.held, err = s.lab.follow(ctx, s.URL+path, body, c.Script)
	} else {
		reply, err = s.lab.fetch(ctx, s.URL+path, body)
	}
	seen.latency = time.Since(began)
	switch {
	case err != nil:
	case !s.bytesOnly && !c.compatible:
		err = c.checkRun(reply)
	case !c.stream && !strings.Contains(reply, script.JSON(c.Answer())):
		err = errors.New("the answer is missing")
	}
	if err != nil {
		return seen, fmt.Errorf("%s: %w\n%s", s.name, err, reply[max(0, len(reply)-1000):])
	}
	return seen, nil
}

func (c conversation) body() string {
	messages := slices.Concat(c.history, []string{script.Say("user", c.Question())})
	return fmt.Sprintf(`{"model":%q,"stream":%t,%s"messages":[%s]}`, script.Model, c.stream, c.members, strings.Join(messages, ","))
}

// checkRun holds a run against the script: every message in its place, each
// call with its own result, and the answer.
func (c conversation) checkRun(run string) error {
	messages := gjson.Get(run, "messages").Array()
	asked := c.remembered + len(c.history)
	want := asked + 2
	for _, round := range c.Rounds {
		want += 1 + len(round)
	}
	if len(messages) != want {
		return fmt.Errorf("the transcript has %d messages, not %d", len(messages), want)
	}
	if messages[asked].Get("content").Str != c.Question() {
		return errors.New("the question is not in its place")
	}
	rest := messages[asked+1:]
	for r, round := range c.Rounds {
		calls := rest[0].Get("tool_calls").Array()
		for i, call := range round {
			id, result := c.CallID(r, i), rest[1+i]
			if len(calls) != len(round) || calls[i].Get("id").Str != id || result.Get("tool_call_id").Str != id {
				return fmt.Errorf("call %s or its result is not in its place", id)
			}
			if content := result.Get("content").Str; !strings.Contains(content, call.Result) {
				return fmt.Errorf("%s gave %.200q, not %s", call.Name, content, call.Result)
			}
		}
		rest = rest[1+len(round):]
	}
	if answer := c.Answer(); rest[0].Get("content").Str != answer || gjson.Get(run, "output").Str != answer {
		return errors.New("the answer is not the model's")
	}
	return nil
}

// send posts body, or makes a GET if it is empty. Any status but 200 is an error.
func (l *lab) send(ctx context.Context, url, body string) (*http.Response, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := l.client.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	complaint, _ := io.ReadAll(io.LimitReader(response.Body, 1000)) // The status is reason enough.
	return nil, fmt.Errorf("%s: %s", response.Status, complaint)
}

func (l *lab) fetch(ctx context.Context, url, body string) (string, error) {
	response, err := l.send(ctx, url, body)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply strings.Builder
	reply.Grow(int(max(response.ContentLength, 0)))
	_, err = io.Copy(&reply, response.Body)
	return reply.String(), err
}

// follow reads a stream, checks that its text is the answer, and returns its last event.
func (l *lab) follow(ctx context.Context, url, body string, s *script.Script) (last string, held []time.Duration, err error) {
	response, err := l.send(ctx, url, body)
	if err != nil {
		return "", nil, err
	}
	defer response.Body.Close()
	var text strings.Builder
	counted := 0 // The bytes of the tokens in held. A server may join tokens in one event.
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		last = string(data)
		token := gjson.Get(last, "text")
		if !token.Exists() {
			token = gjson.Get(last, "choices.0.delta.content")
		}
		text.WriteString(token.Str)
		for len(held) < len(s.Tokens) && counted+len(s.Tokens[len(held)]) <= text.Len() {
			sent, ok := s.SentAt(len(held))
			if !ok {
				return last, nil, errors.New("the stream has text that the model did not send")
			}
			counted += len(s.Tokens[len(held)])
			held = append(held, time.Since(sent))
		}
	}
	if lines.Err() == nil && text.String() != s.Answer() {
		return last, nil, errors.New("the streamed text is not the model's")
	}
	return last, held, lines.Err()
}
