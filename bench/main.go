// Command bench measures toolchat beside its peers, and prints Markdown tables.
// docs/performance.md explains the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"toolchat/bench/internal/process"
)

type options struct {
	Workloads []string `short:"w" default:"small,long,stream,hold" enum:"small,long,stream,hold" help:"The workloads to run."`
	Servers   []string `short:"s" default:"toolchat,plain,floor" enum:"toolchat,plain,floor" help:"The servers to compare."`
	Rounds    int      `short:"r" default:"5" help:"How often each server takes its turn. Figures are medians of the turns."`
	Length    float64  `default:"1" help:"Multiplies the number of conversations in a turn."`
	Binary    string   `type:"existingfile" xor:"build" help:"Measure this toolchat, and build none."`
	Profile   string   `type:"path" xor:"build" placeholder:"DIR" help:"Write toolchat's CPU and heap profiles here."`
}

func (o options) Validate() error {
	if o.Rounds < 1 || o.Length <= 0 {
		return fmt.Errorf("--rounds and --length must be above 0, not %d and %g", o.Rounds, o.Length)
	}
	return nil
}

func main() {
	var chosen options
	command := kong.Parse(&chosen, kong.Name("bench"), kong.Description("Measures toolchat beside its peers. Run it in bench/."))
	command.FatalIfErrorf(run(chosen))
}

func run(chosen options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The load's own collections would count as the servers' latency.
	debug.SetGCPercent(800)
	l, err := newLab(ctx, chosen)
	if err != nil {
		return err
	}
	defer l.close()
	fmt.Printf("%s, %s; medians of %d turns.\n", process.Machine(), runtime.Version(), chosen.Rounds)
	for _, w := range workloads {
		if slices.Contains(chosen.Workloads, w.name) {
			if err := l.compare(ctx, w); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

// progress keeps standard output for the tables.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
