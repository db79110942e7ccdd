package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"

	"toolchat/internal/app"
	"toolchat/internal/config"
	"toolchat/internal/registry"
)

type checkCommand struct {
	Strict bool `help:"Fail also if an MCP server or other source of tools is down, or lacks a tool that a setting names."`
}

// Run builds what the service would, MCP servers included, and prints the tools.
func (c checkCommand) Run(flags config.Flags) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	settings, err := loadConfig(flags)
	if err != nil {
		return err
	}
	report, err := app.Check(ctx, settings)
	if err != nil {
		return err
	}
	printTools(os.Stdout, report.Tools)
	down := printSources(os.Stdout, report.Sources)
	if c.Strict && len(down) > 0 {
		return fmt.Errorf("not ready: %s", strings.Join(down, ", "))
	}
	if c.Strict && report.Unmatched != nil {
		return report.Unmatched
	} else if report.Unmatched != nil {
		fmt.Printf("\nwarning: %v\n", report.Unmatched)
	}
	fmt.Printf("\n%s is valid. Tools: %d.\n", cmp.Or(settings.Path, "There is no config file, and the environment"), len(report.Tools))
	return nil
}

func printTools(out io.Writer, tools []*registry.Entry) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "TOOL\tSOURCE\tEFFECT\tAPPROVAL\tTIMEOUT")
	for _, tool := range tools {
		approval := "no"
		if tool.Policy.NeedsApproval {
			approval = "required"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", tool.Spec.Name, tool.Source, tool.Policy.Effect, approval, tool.Policy.Timeout)
	}
}

// printSources says what is missing from the list of tools, and returns the sources that are down.
func printSources(out io.Writer, sources []registry.SourceStatus) (down []string) {
	for _, source := range sources {
		if source.State != registry.SourceReady {
			down = append(down, source.Name)
			fmt.Fprintf(out, "\nwarning: %s is %s: %s\n", source.Name, source.State, cmp.Or(source.Error, "it has not answered yet"))
		}
		if len(source.Skipped) > 0 {
			fmt.Fprintf(out, "\nwarning: %s skipped:\n", source.Name)
		}
		for _, skipped := range source.Skipped {
			fmt.Fprintf(out, "  %s: %s\n", skipped.Name, skipped.Reason)
		}
	}
	return down
}
