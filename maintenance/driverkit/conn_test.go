package driverkit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// connect returns a client of a server that gives each session to serve. When
// the test ends, no goroutine of either side may be left.
func connect(t *testing.T, serve func(ssh.Channel, <-chan *ssh.Request)) *ssh.Client {
	t.Helper()
	before := runtime.NumGoroutine()
	t.Cleanup(func() {
		deadline := time.Now().Add(30 * time.Second)
		for runtime.NumGoroutine() > before {
			if time.Now().After(deadline) {
				stacks := make([]byte, 1<<16)
				t.Fatalf("goroutines were left:\n%s", stacks[:runtime.Stack(stacks, true)])
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, sessions, global, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(global)
		for session := range sessions {
			if ch, requests, err := session.Accept(); err == nil {
				go serve(ch, requests)
			}
		}
	}()
	client, err := ssh.Dial("tcp", listener.Addr().String(), &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(signer.PublicKey())})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// answering calls answer for each byte that it is sent.
func answering(answer func(ssh.Channel)) func(ssh.Channel, <-chan *ssh.Request) {
	return func(ch ssh.Channel, requests <-chan *ssh.Request) {
		go func() {
			for r := range requests {
				_ = r.Reply(true, nil)
			}
		}()
		for {
			if _, err := ch.Read(make([]byte, 1)); err != nil {
				return
			}
			answer(ch)
		}
	}
}

// An exchange returns a whole reply or an error, never part of a reply.
func TestExchange(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		reply   string
		hangsUp bool
		want    error
	}{
		"long line": {reply: long + "END\n"},
		"mute":      {want: context.DeadlineExceeded},
		"hang-up":   {hangsUp: true, want: ErrHangUp},
		"cut reply": {reply: long + "EN", hangsUp: true, want: ErrHangUp},
	} {
		t.Run(name, func(t *testing.T) {
			client := connect(t, answering(func(ch ssh.Channel) {
				_, _ = io.WriteString(ch, c.reply)
				if c.hangsUp {
					_ = ch.Close()
				}
			}))
			dials := 0
			target := Target{Host: "a", Command: "sh"}
			target.Dial = func(context.Context, string) (*ssh.Client, error) {
				dials++
				return client, nil
			}
			var pool Pool
			defer pool.Close()
			limit := time.Minute
			if name == "mute" {
				limit = 300 * time.Millisecond
			}
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			use := func(conn *Conn) error {
				got, err := conn.Exchange(ctx, "?", "END")
				if err == nil && strings.TrimSpace(string(got)) != long {
					t.Errorf("got %d bytes", len(got))
				}
				return err
			}
			if err := pool.Use(ctx, target, use); !errors.Is(err, c.want) {
				t.Fatalf("got %v, want %v", err, c.want)
			}
			// Only a connection that worked is used again.
			_ = pool.Use(t.Context(), target, use)
			if (dials == 1) != (c.want == nil) {
				t.Errorf("%d dials", dials)
			}
		})
	}
}

// A reply may come in pieces. A reader that missed the last would wait until its context ended.
func TestExchangeWakesForEveryReply(t *testing.T) {
	client := connect(t, answering(func(ch ssh.Channel) {
		for _, piece := range []string{"a", "\r", "bE", "ND"} {
			_, _ = io.WriteString(ch, piece)
		}
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	target := Target{Host: "a", Command: "sh"}
	target.Dial = func(context.Context, string) (*ssh.Client, error) { return client, nil }
	conn, err := Open(ctx, target)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for turn := range 200 {
		got, err := conn.Exchange(ctx, "?", "END")
		if err != nil || string(got) != "ab" {
			t.Fatalf("turn %d: got %q, %v", turn, got, err)
		}
	}
}
