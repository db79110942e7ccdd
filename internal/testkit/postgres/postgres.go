// Package postgres runs a throwaway PostgreSQL for tests, with the programs on PATH.
package postgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Server is a PostgreSQL on a loopback port.
type Server struct {
	// URL names the server's first database.
	URL string

	t         testing.TB
	dir       string
	port      int
	databases atomic.Int64
}

// Start runs a new, empty server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Launch()
	if err != nil {
		t.Fatal(err)
	}
	s.t = t
	t.Cleanup(s.Close)
	return s
}

// Launch is Start for a TestMain, whose tests share the server and so must not
// stop it. Close must follow.
func Launch() (*Server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	// Not t.TempDir, whose parent is closed to the account that PostgreSQL may run as.
	dir, err := os.MkdirTemp("", "toolchat-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, port: port}
	s.URL = s.url("postgres")
	if err = s.run("initdb", "--username=toolchat", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"); err == nil {
		err = s.start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the server and deletes its files.
func (s *Server) Close() {
	_ = s.stop() // A test may have left it stopped.
	_ = os.RemoveAll(s.dir)
}

// NewDatabase returns the URL of a further, empty database.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, s.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close(ctx)
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	if _, err := connection.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

// Stop ends the server as a crash would: with no checkpoint and no goodbye.
func (s *Server) Stop() {
	s.t.Helper()
	if err := s.stop(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) stop() error { return s.run("pg_ctl", "stop", "--mode=immediate") }

// Resume starts a stopped server and waits until it takes connections.
func (s *Server) Resume() {
	s.t.Helper()
	if err := s.start(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) start() error {
	options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300", s.port)
	return s.run("pg_ctl", "start", "--wait", "--log="+filepath.Join(s.dir, "log"), "-o", options)
}

// Restart is Stop and Resume.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Resume()
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://toolchat@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

func (s *Server) run(program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir = s.dir
	command.Env = append(os.Environ(), "PGDATA="+filepath.Join(s.dir, "data"))
	if err := leaveRoot(command); err != nil {
		return err
	}
	if output, err := command.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s (PostgreSQL's programs must be on PATH): %w\n%s%s", program, err, output, log)
	}
	return nil
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port, nil
}
