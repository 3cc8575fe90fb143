package driverkit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/maintenance"
)

// localShell gives each session a real shell of this machine.
func localShell(ch ssh.Channel, requests <-chan *ssh.Request) {
	defer ch.Close()
	request := <-requests
	_ = request.Reply(true, nil)
	go ssh.DiscardRequests(requests)
	sh := exec.Command("/bin/sh")
	sh.Stdin = ch
	sh.Stdout = ch
	_ = sh.Run()
}

func withShell(t *testing.T, do func(*Shell) error) error {
	t.Helper()
	testenv.Program(t, "sh", "dash")
	client := connect(t, localShell)
	var shells Shells
	defer shells.Close()
	dial := func(context.Context, string) (*ssh.Client, error) { return client, nil }
	return shells.Use(t.Context(), Login{Device: maintenance.Device{Name: "leaf1"}, Dial: dial}, do)
}

// Quoted text reaches a real shell unchanged, an error masks secrets, and a NUL is refused.
func TestTextStaysText(t *testing.T) {
	const text = "a 'b' \"c\" $(echo d) `e` \\ ; \n f"
	err := withShell(t, func(s *Shell) error {
		echo := Command{Script: "printf %s " + Quote(text)}
		fails := Command{Script: "echo neighbor a password hunter2 >&2; exit 3"}
		if err := s.Run(t.Context(), &fails, &echo); err != nil {
			return err
		}
		if echo.Output != text {
			t.Errorf("got %q", echo.Output)
		}
		if fails.Exit != 3 || strings.Contains(fails.Err().Error(), "hunter2") {
			t.Errorf("exit %d: %v", fails.Exit, fails.Err())
		}
		return s.Run(t.Context(), &Command{Script: "echo a\x00b"})
	})
	if !errors.Is(err, maintenance.ErrRefused) {
		t.Errorf("a NUL: got %v, want ErrRefused", err)
	}
}

// The lock is held just while the function runs, even if that starts a daemon. Without the lock it does not run.
func TestLocked(t *testing.T) {
	testenv.Program(t, "flock", "util-linux")
	file := filepath.Join(t.TempDir(), "lock")
	isFree := func() bool { return exec.Command("flock", "-n", file, "true").Run() == nil }
	err := withShell(t, func(s *Shell) error {
		err := s.Locked(t.Context(), file, func() error {
			if isFree() {
				t.Error("the lock is not held")
			}
			_, err := s.Must(t.Context(), "starting a daemon", "sleep 1 >/dev/null 2>&1 &")
			return err
		})
		if err != nil || !isFree() {
			t.Errorf("the lock was not given up, or %v", err)
		}
		return s.Locked(t.Context(), filepath.Join(file, "below-a-file"), func() error {
			t.Error("called with no lock")
			return nil
		})
	})
	if !errors.Is(err, maintenance.ErrFailed) {
		t.Errorf("got %v, want ErrFailed", err)
	}
}

// Of two fetches, only one downloads a good image. A bad copy is not kept, and no error holds the URL's secret.
func TestFetch(t *testing.T) {
	testenv.Program(t, "curl", "curl")
	testenv.Program(t, "sha256sum", "coreutils")
	const secret = "hunter2hunter2"
	sum := fmt.Sprintf("%X", sha256.Sum256([]byte("/whole")))
	for name, c := range map[string]struct {
		path, sum string
		requests  int32
		want      error
	}{
		"fetched once": {"/whole", sum, 1, nil},
		"another sum":  {"/corrupt", sum, 2, maintenance.ErrFailed},
		"missing":      {"/missing", sum, 2, maintenance.ErrFailed},
		"no sum":       {"/whole", "", 0, maintenance.ErrRefused},
		"a line break": {"/whole\noutput=x", sum, 0, maintenance.ErrRefused},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				if r.URL.Path == "/missing" {
					w.WriteHeader(http.StatusNotFound)
				}
				_, _ = w.Write([]byte(r.URL.Path))
			}))
			defer server.Close()
			file := filepath.Join(t.TempDir(), "an image")
			image := maintenance.Image{Version: "2", URL: server.URL + c.path + `?a="&token=` + secret, SHA256: c.sum}
			err := withShell(t, func(s *Shell) error {
				_ = s.Fetch(t.Context(), image, file, "")
				return s.Fetch(t.Context(), image, file, "")
			})
			if !errors.Is(err, c.want) || strings.Contains(fmt.Sprint(err), secret) {
				t.Errorf("got %v, want %v with no secret", err, c.want)
			}
			if _, missing := os.Stat(file); (missing == nil) != (c.want == nil) || requests.Load() != c.requests {
				t.Errorf("%d requests, and the file: %v", requests.Load(), missing)
			}
		})
	}
}
