// Command bench measures toolchat beside its peers, and prints Markdown tables.
// docs/performance.md explains the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolchat/bench/internal/process"
)

type options struct {
	Workloads []string       `short:"w" default:"${workloads}" enum:"${workloads}" help:"The workloads to run."`
	Servers   []string       `short:"s" default:"${servers}" enum:"${servers}" help:"The servers to compare."`
	Rounds    int            `short:"r" default:"5" help:"How often each server takes its turn. Figures are medians of the turns."`
	Length    float64        `default:"1" help:"Multiplies the number of conversations in a turn."`
	TLS       bool           `name:"tls" help:"Serve the provider over HTTPS and HTTP/2, as a hosted one is."`
	Binary    string         `type:"existingfile" xor:"build" help:"Measure this toolchat, and build none."`
	Profile   string         `type:"path" xor:"build" placeholder:"DIR" help:"Write toolchat's CPU and heap profiles here."`
	Scale     bool           `help:"In place of the workloads, put each feature to an input and to ten times that input."`
	Match     *regexp.Regexp `default:"." placeholder:"REGEXP" help:"With --scale, only the rows whose table/row names match."`
	ServeMCP  int            `name:"serve-mcp" hidden:"" help:"Be the stdio MCP server of --scale, with this many tools."`
}

func (o options) Validate() error {
	if o.Rounds < 1 || o.Length <= 0 {
		return fmt.Errorf("--rounds and --length must be above 0, not %d and %g", o.Rounds, o.Length)
	}
	return nil
}

// needsPeers reports whether anything is to be compared.
func (o options) needsPeers() bool {
	return !o.Scale && slices.ContainsFunc(workloads, func(w workload) bool { return slices.Contains(o.Workloads, w.name) })
}

func main() {
	var chosen options
	command := kong.Parse(&chosen, kong.Name("bench"), kong.Description("Measures toolchat beside its peers. Run it in bench/."),
		kong.Vars{"workloads": "small,long,stream,hold,early,stored", "servers": "toolchat,plain,floor,aisdk,langchain"})
	command.FatalIfErrorf(run(chosen))
}

func run(chosen options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if chosen.ServeMCP > 0 {
		return mcpServer(chosen.ServeMCP).Run(ctx, &mcp.StdioTransport{})
	}
	// The load's own collections would count as the servers' latency.
	debug.SetGCPercent(400)
	l, err := newLab(ctx, chosen)
	if err != nil {
		return err
	}
	defer l.close()
	fmt.Printf("%s; %s.\n", process.Machine(), strings.Join(l.runtimes, ", "))
	if chosen.Scale {
		return l.scale(ctx, chosen.Match)
	}
	steps := map[string]func(context.Context) error{"early": l.early, "stored": l.stored}
	for _, w := range workloads {
		steps[w.name] = func(ctx context.Context) error { return l.compare(ctx, w) }
	}
	for _, name := range chosen.Workloads {
		if err := steps[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// progress keeps standard output for the tables.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
