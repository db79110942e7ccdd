package provider

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
)

// This file is the whole seam to go-openai. Its Client knows the routes and
// signs the requests. Its structs drop what providers demand back and fail on
// replies that they send, so the bodies travel beside them, in the context.

// endpoint is a go-openai client for one address.
type endpoint struct {
	baseURL, key string
	client       *openai.Client
}

func newEndpoint(up *upstream, baseURL, key string) *endpoint {
	config := openai.DefaultConfig(key)
	config.BaseURL, config.HTTPClient = baseURL, adapter{up}
	return &endpoint{baseURL: baseURL, key: key, client: openai.NewClientWithConfig(config)}
}

// parcel is a context that takes a body to the adapter and the response back.
type parcel struct {
	context.Context
	body     *body
	response *http.Response
}

// errDelivered stops go-openai from decoding a response that is in the parcel.
var errDelivered = errors.New("the response is in the parcel")

// post sends the body over the wire and returns a successful response unread.
func (e *endpoint) post(ctx context.Context, over wire, content *body, stream bool) (*http.Response, error) {
	p := &parcel{Context: ctx, body: content}
	var err error
	switch _, responses := over.(responsesWire); {
	case responses && stream:
		_, err = e.client.CreateResponseStream(p, openai.CreateResponseRequest{})
	case responses:
		_, err = e.client.CreateResponse(p, openai.CreateResponseRequest{})
	case stream:
		_, err = e.client.CreateChatCompletionStream(p, openai.ChatCompletionRequest{})
	default:
		_, err = e.client.CreateChatCompletion(p, openai.ChatCompletionRequest{})
	}
	if p.response == nil {
		return nil, err
	}
	return p.response, nil
}

func (e *endpoint) listModels(ctx context.Context) ([]string, error) {
	list, err := e.client.ListModels(ctx)
	var names []string
	for _, model := range list.Models {
		if model.ID != "" && len(model.ID) <= maxModelNameBytes {
			names = append(names, model.ID)
		}
	}
	return names, err
}

// adapter is the Client's HTTPClient. It follows no redirect, which would take
// the conversation and the key to an address that nobody configured.
type adapter struct{ up *upstream }

func (a adapter) Do(request *http.Request) (*http.Response, error) {
	maps.Copy(request.Header, a.up.header)
	request.URL.RawQuery = a.up.query
	p, carried := request.Context().(*parcel)
	if carried {
		request.GetBody, request.ContentLength = p.body.open, int64(p.body.size)
		request.Body, _ = p.body.open() // It cannot fail.
	}
	response, err := a.up.transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusMultipleChoices:
		// go-openai's errors would lose Retry-After and most shapes of body.
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status says enough without it.
		return nil, refusal(response.StatusCode, response.Header, string(text))
	case carried:
		p.response = response
		return nil, errDelivered
	}
	response.Body = http.MaxBytesReader(nil, response.Body, int64(a.up.maxReplyBytes))
	return response, nil
}
