package driverkit_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/driverkit"
	"github.com/daytwo/daytwo/maintenance/internal/switchtest"
)

// A commandLine is a terminal with EOS's prompts, and commands that misbehave.
type commandLine struct {
	*switchtest.Server
	password         string
	logins, attempts atomic.Int32
}

func newCommandLine(t *testing.T, password string) (*commandLine, *driverkit.CLIs, driverkit.CLITarget) {
	line := &commandLine{password: password}
	line.Server = switchtest.NewServer(t, line.serve)
	clis := new(driverkit.CLIs)
	t.Cleanup(clis.Close)
	target := driverkit.CLITarget{Host: "sw1", Platform: "arista_eos", Dial: line.Dial, Questions: regexp.MustCompile(`\[confirm\]$`)}
	return line, clis, target
}

func (c *commandLine) serve(s *switchtest.Session) int {
	c.logins.Add(1)
	in := bufio.NewReader(s)
	say := func(text string) { _, _ = io.WriteString(s, strings.ReplaceAll(text, "\n", "\r\n")) }
	read := func(echo bool) (string, bool) {
		var line []byte
		for {
			b, err := in.ReadByte()
			if err != nil || b == '\n' {
				say("\n")
				return string(line), err == nil
			}
			line = append(line, b)
			if echo {
				say(string(b))
			}
		}
	}
	say("Keep out #\nLast login: never\n")
	mode := ">"
	for {
		say("sw1" + mode)
		line, open := read(true)
		if !open || !s.Do(line, func() {}) {
			return 0
		}
		switch line {
		case "enable":
			given := ""
			if c.password != "" {
				say("Password: ")
				given, _ = read(false)
				c.attempts.Add(1)
			}
			if given == c.password {
				mode = "#"
			}
		case "configure terminal":
			mode = "(config)#"
		case "end":
			mode = "#"
		case "bad":
			say("% Invalid input\n")
		case "lookalikes":
			say(" description % Error\nrack 7#")
			time.Sleep(20 * time.Millisecond)
			say("\nlast\n")
		case "ask":
			say("Sure? [confirm]")
			answer, _ := read(true)
			say("heard " + answer + "\n")
		case "hang":
			<-s.Context().Done()
		case "hang up":
			return 0
		case "flood":
			for s.Context().Err() == nil {
				say(strings.Repeat("x", 1<<20))
			}
		}
	}
}

func runOnCLI(ctx context.Context, clis *driverkit.CLIs, target driverkit.CLITarget, command string) (driverkit.Reply, error) {
	var reply driverkit.Reply
	err := clis.Use(ctx, target, func(cli *driverkit.CLI) error {
		var err error
		reply, err = cli.Run(ctx, command)
		return err
	})
	return reply, err
}

func TestCLIReadsRepliesWholeOnOneSession(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	for command, want := range map[string]driverkit.Reply{
		"lookalikes": {Text: " description % Error\nrack 7#\nlast"},
		"bad":        {Text: "% Invalid input", Rejection: "% Invalid input"},
		"quiet":      {},
	} {
		t.Run(command, func(t *testing.T) {
			if got, err := runOnCLI(t.Context(), clis, target, command); err != nil || got != want {
				t.Errorf("got %+v, %v, want %+v", got, err, want)
			}
		})
	}
	if line.logins.Load() != 1 || !slices.Contains(line.Commands(), "terminal length 0") {
		t.Errorf("%d logins sent %q", line.logins.Load(), line.Commands())
	}
}

// A command with a character that the terminal would act on is refused, and none of it is sent.
func TestCLISendsOnlyText(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for _, command := range []string{"x\nreload", "x\rreload", "x?", "x\t", "x\x15reload", "x\u0085"} {
		if _, err := runOnCLI(ctx, clis, target, command); !errors.Is(err, maintenance.ErrRefused) {
			t.Errorf("%q: got %v", command, err)
		}
	}
	if sent := strings.Join(line.Commands(), " "); strings.Contains(sent, "x") {
		t.Errorf("sent %q", sent)
	}
}

func TestCLIConfigureStopsAtARejection(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	err := clis.Use(t.Context(), target, func(cli *driverkit.CLI) error {
		reply, err := cli.Configure(t.Context(), "one", "bad", "two")
		if reply.Rejection == "" {
			t.Errorf("got %+v", reply)
		}
		return err
	})
	sent := slices.DeleteFunc(line.Commands(), func(c string) bool { return c == "" })
	if got := strings.Join(sent, ","); err != nil || !strings.HasSuffix(got, "configure terminal,one,bad,end") {
		t.Errorf("sent %s: %v", got, err)
	}
}

// Only Answer replies to a question, and a session that was left at a question is not used again.
func TestCLIQuestions(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	if reply, err := runOnCLI(t.Context(), clis, target, "ask"); err != nil || reply.Question != "Sure? [confirm]" {
		t.Fatalf("got %+v, %v", reply, err)
	}
	err := clis.Use(t.Context(), target, func(cli *driverkit.CLI) error {
		if _, err := cli.Run(t.Context(), "ask"); err != nil {
			return err
		}
		if _, err := cli.Run(t.Context(), "yes"); err == nil {
			t.Error("a command was sent as the answer")
		}
		reply, err := cli.Answer(t.Context(), "no")
		if !strings.HasSuffix(reply.Text, "heard no") {
			t.Errorf("got %+v", reply)
		}
		return err
	})
	if err != nil || line.logins.Load() != 2 {
		t.Errorf("%d logins: %v", line.logins.Load(), err)
	}
}

func TestCLIGoesOnConfiguringAfterAnAnswer(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	err := clis.Use(t.Context(), target, func(cli *driverkit.CLI) error {
		if _, err := cli.Configure(t.Context(), "one", "ask", "two"); err != nil {
			return err
		}
		_, err := cli.Answer(t.Context(), "yes")
		return err
	})
	sent := slices.DeleteFunc(line.Commands(), func(c string) bool { return c == "" })
	if got := strings.Join(sent, ","); err != nil || !strings.HasSuffix(got, "one,ask,two,end") {
		t.Errorf("sent %s: %v", got, err)
	}
}

func TestCLIAnswersOnlyAQuestion(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	err := clis.Use(t.Context(), target, func(cli *driverkit.CLI) error {
		_, err := cli.Answer(t.Context(), "yes")
		return err
	})
	if !errors.Is(err, maintenance.ErrFailed) || slices.Contains(line.Commands(), "yes") {
		t.Errorf("sent %q: %v", line.Commands(), err)
	}
}

func TestCLIHoldsAReusedSessionToTheCallsOwnFailures(t *testing.T) {
	_, clis, target := newCommandLine(t, "")
	for _, failures := range [][]string{nil, {"last"}, nil} {
		target.Failures = failures
		reply, err := runOnCLI(t.Context(), clis, target, "lookalikes")
		if err != nil || reply.Rejection != strings.Join(failures, "") {
			t.Errorf("with %q: got %+v, %v", failures, reply, err)
		}
	}
}

// The password of "enable" is tried once, and no error quotes it.
func TestCLIEnablePassword(t *testing.T) {
	const right = "s3cret?"
	t.Run("none", func(t *testing.T) {
		_, clis, target := newCommandLine(t, right)
		if _, err := runOnCLI(t.Context(), clis, target, "quiet"); !errors.Is(err, maintenance.ErrFailed) {
			t.Errorf("got %v", err)
		}
	})
	for name, password := range map[string]string{"a wrong one": "hunter2", "the right one": right} {
		t.Run(name, func(t *testing.T) {
			line, clis, target := newCommandLine(t, right)
			target.EnablePassword = func(context.Context, string) (string, error) { return password, nil }
			_, err := runOnCLI(t.Context(), clis, target, "quiet")
			if (err == nil) != (password == right) {
				t.Errorf("got %v", err)
			}
			if err != nil && strings.Contains(err.Error(), password) {
				t.Errorf("the error holds the password: %v", err)
			}
			if attempts := line.attempts.Load(); attempts != 1 {
				t.Errorf("it was tried %d times", attempts)
			}
		})
	}
}

func TestCLIEndsABrokenSessionAndLeaksNothing(t *testing.T) {
	_, clis, target := newCommandLine(t, "")
	before := runtime.NumGoroutine()
	for _, c := range []struct {
		command string
		limit   time.Duration
		want    error
	}{
		{"hang", 100 * time.Millisecond, context.DeadlineExceeded},
		{"hang up", time.Minute, driverkit.ErrHangUp},
		{"flood", time.Minute, driverkit.ErrTooLarge},
	} {
		t.Run(c.command, func(t *testing.T) {
			if _, err := runOnCLI(t.Context(), clis, target, "quiet"); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), c.limit)
			defer cancel()
			if _, err := runOnCLI(ctx, clis, target, c.command); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
	deadline := time.Now().Add(10 * time.Second)
	for runtime.NumGoroutine() > before {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, %d before", runtime.NumGoroutine(), before)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestCLIKnowsOnlyShippedPlatforms(t *testing.T) {
	line, clis, target := newCommandLine(t, "")
	target.Platform = "platform.yaml"
	if _, err := runOnCLI(t.Context(), clis, target, "quiet"); err == nil || line.logins.Load() > 0 {
		t.Errorf("got %v after %d logins", err, line.logins.Load())
	}
}
