package main

import (
	"context"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"

	"toolchat/internal/config"
	"toolchat/internal/eval"
)

type evalCommand struct {
	File    string `arg:"" optional:"" help:"Questions and the calls that they should cause, as JSON Lines. Default: a set for the built-in tools."`
	URL     string `default:"http://127.0.0.1:8080" help:"The running service. Its key is read from TOOLCHAT_API_KEY."`
	Force   bool   `help:"Name the expected tool in tool_choice, to measure only the arguments."`
	Request string `default:"{}" placeholder:"JSON" help:"More fields for each request, such as '{\"temperature\": 0}'."`
}

func (c evalCommand) Run(flags config.Flags) (err error) {
	file := eval.Builtin
	if c.File != "" {
		if file, err = os.ReadFile(c.File); err != nil {
			return err
		}
	}
	cases, err := eval.Parse(file)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	opts := eval.Options{URL: c.URL, APIKey: os.Getenv("TOOLCHAT_API_KEY"), Model: flags.Model, Force: c.Force}
	if err := json.Unmarshal([]byte(c.Request), &opts.Request); err != nil {
		return fmt.Errorf(`--request must be a JSON object, such as '{"temperature": 0}': %w`, err)
	}
	return eval.Run(context.Background(), cases, opts, os.Stdout)
}
