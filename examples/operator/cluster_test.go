package main

import (
	"os"
	"testing"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/internal/operatortest"
)

func TestMain(m *testing.M) {
	if os.Getenv("RUN_OPERATOR") != "" {
		main()
		return
	}
	ctrl.SetLogger(logr.Discard())
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A cluster is an API server, as one test or subtest uses it.
type cluster struct {
	operatortest.Cluster
}

func startCluster(t *testing.T) cluster {
	t.Helper()
	return cluster{operatortest.NewCluster(t, hubtest.StartServer(t))}
}

// run runs a subtest on the same cluster.
func (c cluster) run(name string, test func(c cluster)) {
	c.Run(name, func(t *testing.T) {
		test(cluster{c.For(t)})
	})
}

func (c cluster) path(name string) string {
	return c.Server.Path(name)
}

// read gives a file's text, which is empty if no command has written the file yet.
func (c cluster) read(name string) string {
	data, _ := os.ReadFile(c.path(name))
	return string(data)
}

func (c cluster) write(name, text string) {
	c.Helper()
	c.Check(os.WriteFile(c.path(name), []byte(text), 0o600))
}
