package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"toolchat/internal/child"
)

// How long a child has to exit after its input ends, and then after SIGTERM.
const (
	exitGrace      = 500 * time.Millisecond
	terminateGrace = 2 * time.Second
)

// program is the transport and the connection to a child. The SDK's own stops at
// the first log line on stdout, and cannot give up on a child that does not read.
type program struct {
	config Config
	dir    string
	log    *zap.Logger

	process       *child.Process
	stdin, stdout *os.File
	lines         *bufio.Scanner
	stderr        tail
	writing       chan struct{} // Holds a token while a line is being written.
	called        atomic.Bool
	closing       sync.Once
}

// Connect starts the child. It lives until Close, whatever becomes of the context.
func (p *program) Connect(context.Context) (sdk.Connection, error) {
	cmd, err := p.config.command(p.dir)
	if err == nil {
		err = p.start(cmd)
	}
	if err != nil {
		return nil, &failure{reason: "the server could not be started: " + startFault(err), unsent: true}
	}
	p.writing = make(chan struct{}, 1)
	p.lines = bufio.NewScanner(p.stdout)
	p.lines.Buffer(make([]byte, 64<<10), maxMessageBytes)
	p.lines.Split(splitLines())
	go func() {
		// A descendant that got away may hold the pipe open.
		<-p.process.Done()
		_ = p.stdout.SetReadDeadline(time.Now().Add(time.Second))
	}()
	return p, nil
}

// start makes its own pipes, since exec's are closed at exit with replies still unread.
func (p *program) start(cmd *exec.Cmd) error {
	input, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	stdout, output, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	defer output.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, &p.stderr
	if p.process, err = child.Start(cmd); err != nil {
		return errors.Join(err, stdin.Close(), stdout.Close())
	}
	p.stdin, p.stdout = stdin, stdout
	return nil
}

// startFault leaves out the command, since people put arguments and keys in it.
func startFault(err error) string {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "its command was not found; install it or give its full path"
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err.Error()
	}
	if withName, ok := errors.AsType[*exec.Error](err); ok {
		return withName.Err.Error()
	}
	return err.Error()
}

// splitLines is bufio.ScanLines without searching a long line again after each read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		if message := messageIn(p.lines.Bytes()); message != nil {
			return message, nil
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	return nil, &failure{reason: p.fate()}
}

// messageIn returns the message on a line of stdout, or nil for a log line.
func messageIn(line []byte) jsonrpc.Message {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
	start := bytes.IndexByte(line, '{')
	if start < 0 {
		return nil
	}
	message, _ := jsonrpc.DecodeMessage(line[start:])
	// A result may follow text that lacked its line break. Anything else there
	// may be the server's log of what we sent it.
	if reply, ok := message.(*jsonrpc.Response); start == 0 || ok && len(reply.Result) > len("{ }") {
		return message
	}
	return nil
}

// fate says what became of a child whose pipe has closed.
func (p *program) fate() string {
	select {
	case <-p.process.Done():
		return fmt.Sprintf("the server exited (%v)", p.process.Err())
	case <-time.After(exitGrace):
		return "the server closed its input or output"
	}
}

func (p *program) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.Method == methodCall {
		p.called.Store(true)
	}
	if ctx.Err() == nil {
		select {
		case p.writing <- struct{}{}:
			return p.writeLine(ctx, append(line, '\n'))
		case <-ctx.Done():
		}
	}
	return &failure{reason: "the server is not reading its input", unsent: true}
}

// writeLine finishes the line even if ctx ends, since half of one would spoil the next.
func (p *program) writeLine(ctx context.Context, line []byte) error {
	done := make(chan error, 1)
	go func() {
		written, err := p.stdin.Write(line)
		<-p.writing
		if err != nil {
			err = &failure{reason: p.fate(), unsent: written < len(line)-1}
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the child's input, as the protocol asks, and then the child.
func (p *program) Close() error {
	p.closing.Do(func() {
		select {
		case <-p.process.Done():
			p.logFailedStart()
		default:
		}
		_ = p.stdin.Close()
		select {
		case <-p.process.Done():
		case <-time.After(exitGrace):
			p.process.Stop(terminateGrace)
		}
		_ = p.stdout.Close()
	})
	return nil
}

// logFailedStart shows the last words of a child that exited before it saw any call.
func (p *program) logFailedStart() {
	if entry := p.log.Check(zap.DebugLevel, "MCP server exited"); entry != nil && !p.called.Load() {
		entry.Write(zap.String("stderr", p.config.mask(p.stderr.String(), p.dir)))
	}
}

func (*program) SessionID() string { return "" }

// tail drains a child's stderr and keeps its end.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	const limit = 2 << 10
	t.kept = append(t.kept, data...)
	if excess := len(t.kept) - limit; excess > 0 {
		t.kept, t.cut = append(t.kept[:0], t.kept[excess:]...), true
	}
	return len(data), nil
}

func (t *tail) String() string {
	text := t.kept
	if t.cut {
		// What is left of the first line may be the end of a secret.
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return string(text)
}
