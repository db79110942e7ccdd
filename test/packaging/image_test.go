//go:build external

package packaging

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/testkit/running"
)

// buildah works in storage of the test's own. With vfs and chroot it needs no
// container engine, and its containers share the machine's network.
type buildah struct {
	t     *testing.T
	flags []string
}

func newBuildah(t *testing.T) buildah {
	storage := t.TempDir()
	t.Setenv("BUILDAH_ISOLATION", "chroot")
	return buildah{t, []string{"--storage-driver=vfs", "--root=" + storage + "/root", "--runroot=" + storage + "/run"}}
}

func (b buildah) do(args ...string) string {
	b.t.Helper()
	return running.Output(b.t, "buildah", slices.Concat(b.flags, args)...)
}

// command runs a program in the container, as the image's user.
func (b buildah) command(container string, variables []string, program ...string) *exec.Cmd {
	args := append(slices.Clone(b.flags), "run", "--isolation=chroot")
	for _, variable := range variables {
		args = append(args, "--env", variable)
	}
	return exec.Command("buildah", slices.Concat(args, []string{container, "--"}, program)...)
}

// goImage stands in for golang:1.26, so that nothing is pulled. It holds this
// machine's shell and certificates; the flags that it returns mount the Go
// toolchain and its caches, which saves compiling everything again.
func (b buildah) goImage() (buildFlags []string) {
	container := b.do("from", "scratch")
	files := []string{"/bin/sh", "/bin/mkdir"}
	files = append(files, regexp.MustCompile(`/lib\S+`).FindAllString(running.Output(b.t, "ldd", files...), -1)...)
	for _, file := range append(files, "/etc/ssl/certs/ca-certificates.crt") {
		content, err := filepath.EvalSymlinks(file)
		must(b.t, err)
		b.do("copy", container, content, file)
	}
	b.do("copy", container, b.t.TempDir(), "/tmp")
	b.do("config", "--env=PATH=/bin:/GOROOT/bin", "--env=GOROOT=/GOROOT", "--env=GOMODCACHE=/GOMODCACHE", "--env=GOCACHE=/GOCACHE",
		"--env=GOPROXY=off", container)
	b.do("commit", container, "localhost/go")

	running.Output(b.t, "go", "mod", "download")
	buildFlags = []string{"--build-arg=BUILD_IMAGE=localhost/go", "--pull-never"}
	for _, name := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		buildFlags = append(buildFlags, "--volume="+running.Output(b.t, "go", "env", name)+":/"+name)
	}
	return buildFlags
}

func stringsOf(array gjson.Result) (values []string) {
	for _, value := range array.Array() {
		values = append(values, value.String())
	}
	return values
}

func TestImage(t *testing.T) {
	b := newBuildah(t)
	running.Output(t, "make", "-C", running.Checkout(t), "image", "VERSION=v1.2.3",
		"DOCKER=buildah "+strings.Join(b.flags, " "), "ARGS=--format=docker "+strings.Join(b.goImage(), " "))
	config := gjson.Get(b.do("inspect", "--type=image", "toolchat"), "Docker.config")
	entrypoint, healthcheck := stringsOf(config.Get("Entrypoint")), stringsOf(config.Get("Healthcheck.Test"))[1:]
	container := b.do("from", "--pull-never", "toolchat")
	root := b.do("mount", container)
	if _, err := os.Stat(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt")); err != nil {
		t.Error(err)
	}
	if tmp, err := os.Stat(filepath.Join(root, "tmp")); err != nil || tmp.Mode().Perm() != 0o777 {
		t.Errorf("/tmp cannot be written: %v", err)
	}

	t.Run("without a key for callers", func(t *testing.T) {
		output, err := b.command(container, nil, entrypoint...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "TOOLCHAT_API_KEY") {
			t.Errorf("ended with %v, and said: %s", err, output)
		}
	})

	t.Run("without a provider", func(t *testing.T) {
		variables := []string{"TOOLCHAT_API_KEY=" + apiKey, "TOOLCHAT_LISTEN=127.0.0.1:0"}
		running.Start(t, b.command(container, variables, entrypoint...)).Await("not available.*OPENAI_API_KEY")
	})

	t.Run("chat", func(t *testing.T) {
		// The health check must know the port, so it is chosen here.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		must(t, listener.Close())
		variables := append(settings(t), fmt.Sprint("TOOLCHAT_LISTEN=", listener.Addr()))
		if b.command(container, variables, healthcheck...).Run() == nil {
			t.Error("the health check passes with no service")
		}
		checkService(t, running.Start(t, b.command(container, variables, entrypoint...)).URL)
		if output, err := b.command(container, variables, healthcheck...).CombinedOutput(); err != nil {
			t.Errorf("health check: %v: %s", err, output)
		}

		// Buildah keeps a volume beside the container's root.
		databases, _ := filepath.Glob(filepath.Join(root, "../../../vfs-containers/*/userdata/buildah-volumes/*/*.db"))
		if len(databases) != 1 {
			t.Fatalf("databases in the volume: %q", databases)
		}
		database, err := os.Stat(databases[0])
		must(t, err)
		if owner := database.Sys().(*syscall.Stat_t).Uid; owner != 65532 {
			t.Errorf("the service ran as user %d", owner)
		}
	})
}
