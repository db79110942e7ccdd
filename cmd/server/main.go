// Command toolchat serves tool-calling chat over HTTP.
package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"toolchat/internal/config"
)

// version is set for releases with -ldflags "-X main.version=...".
var version string

type commandLine struct {
	config.Flags
	Version kong.VersionFlag `help:"Print the version."`

	Serve       serveCommand       `cmd:"" default:"1" help:"Run the service. This is the default."`
	Check       checkCommand       `cmd:"" help:"Check the settings and list the tools."`
	Eval        evalCommand        `cmd:"" help:"Ask a running service a set of questions, and report how often the right tools ran."`
	Keygen      keygenCommand      `cmd:"" help:"Make an API key, and the line for the config that holds only its hash."`
	Healthcheck healthcheckCommand `cmd:"" help:"Exit with 0 if the service on the configured address is up."`
}

const description = `Runs a model's tool calls for its clients, over HTTP.

Set OPENAI_API_KEY or OPENAI_BASE_URL to choose a provider; with neither, a local model runs. Set TOOLCHAT_API_KEY to ask callers for a key. A flag beats the environment, which beats the config file.`

func main() {
	var line commandLine
	command := kong.Parse(&line, kong.Name("toolchat"), kong.Description(description), kong.Vars{"version": "toolchat " + buildVersion()})
	if err := command.Run(line.Flags); err != nil {
		// kong would indent the commands that some errors offer for copying.
		fmt.Fprintln(os.Stderr, "toolchat: error:", err)
		os.Exit(1)
	}
}

func loadConfig(flags config.Flags) (*config.Config, error) {
	return config.Load(flags, os.LookupEnv)
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}
