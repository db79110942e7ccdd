package localmodel

import (
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// progress is how far a download has come, in bytes.
type progress struct{ done, total int64 }

func (p progress) percent() int64 { return 100 * p.done / max(p.total, 1) }

func (p progress) String() string {
	return fmt.Sprintf("%d%% of %s", p.percent(), humanize.Bytes(uint64(p.total)))
}

// console tells the person who started the service what the model is doing.
// Only the supervising goroutine uses it.
type console struct {
	out      io.Writer
	terminal bool
	last     string // The last thing said.
	percent  int64  // The last percentage shown, or -1.
	midLine  bool
}

func newConsole(out io.Writer) *console {
	if out == nil {
		out = io.Discard
	}
	file, isFile := out.(*os.File)
	return &console{out: out, terminal: isFile && term.IsTerminal(int(file.Fd())), percent: -1}
}

// say prints a line, unless it would repeat the last one, and reports whether it did.
func (c *console) say(line string) bool {
	if line == c.last {
		return false
	}
	if c.midLine {
		fmt.Fprintln(c.out)
	}
	c.last, c.midLine = line, false
	fmt.Fprintln(c.out, line)
	return true
}

// show redraws one line on a terminal. A log file gets a line for each tenth.
func (c *console) show(model string, p progress) {
	before := c.percent
	c.percent = p.percent()
	switch {
	case c.terminal && c.percent != before:
		fmt.Fprintf(c.out, "\rDownloading %s: %s ", model, p)
		c.midLine = true
	case !c.terminal && (before < 0 || c.percent/10 != before/10):
		fmt.Fprintf(c.out, "Downloading %s: %s\n", model, p)
	}
}
