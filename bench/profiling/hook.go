//go:build profiling

// This file is no program by itself. With --profile the benchmark lays it over
// cmd/server, so that the service needs no debugging route of its own.
package main

import (
	"bytes"
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
)

func init() {
	var cpu bytes.Buffer
	restart := func() {
		pprof.StopCPUProfile()
		cpu.Reset()
		if err := pprof.StartCPUProfile(&cpu); err != nil {
			log.Fatal(err)
		}
	}
	restart()
	routes := http.NewServeMux()
	routes.HandleFunc("/restart", func(http.ResponseWriter, *http.Request) { restart() })
	routes.HandleFunc("/cpu", func(w http.ResponseWriter, _ *http.Request) {
		pprof.StopCPUProfile()
		w.Write(cpu.Bytes())
	})
	routes.HandleFunc("/heap", func(w http.ResponseWriter, _ *http.Request) {
		runtime.GC()
		pprof.WriteHeapProfile(w)
	})
	go func() { log.Fatal(http.ListenAndServe(os.Getenv("PROFILE_LISTEN"), routes)) }()
}
