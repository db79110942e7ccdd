// Command floor moves a tool loop's bytes through net/http and parses none of
// them. What it sends is not JSON. It shows how much of a cost is the transport's.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
)

var (
	client  = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}
	url     = os.Getenv("OPENAI_BASE_URL") + "/chat/completions"
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func main() {
	tools, err := os.ReadFile(os.Getenv("TOOLS_FILE"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /v1/chat", func(w http.ResponseWriter, r *http.Request) {
		if err := relay(w, r, tools); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

// relay sends the tools and all bytes so far until a reply asks for no tools.
func relay(w http.ResponseWriter, r *http.Request, tools []byte) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	buffer.Grow(int(r.ContentLength) + bytes.MinRead)
	if _, err := buffer.ReadFrom(r.Body); err != nil {
		return err
	}
	for {
		body := io.MultiReader(bytes.NewReader(tools), bytes.NewReader(buffer.Bytes()))
		request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, url, body)
		if err != nil {
			return err
		}
		request.ContentLength = int64(len(tools) + buffer.Len())
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		// A header stands in for reading the reply.
		answered, streamed := response.Header.Get("X-Answer") != "", response.ContentLength < 0
		if answered && streamed {
			_, err = io.CopyBuffer(flusher{w}, response.Body, make([]byte, 4096))
		} else {
			_, err = buffer.ReadFrom(response.Body)
		}
		response.Body.Close()
		if err == nil && answered && !streamed {
			_, err = buffer.WriteTo(w)
		}
		if err != nil || answered {
			return err
		}
	}
}

type flusher struct{ http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	defer f.ResponseWriter.(http.Flusher).Flush()
	return f.ResponseWriter.Write(data)
}
