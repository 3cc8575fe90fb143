package controller

import (
	"testing"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/daytwo/daytwo/examples/operator/internal/hubtest"
	"github.com/daytwo/daytwo/examples/operator/internal/operatortest"
)

func TestMain(m *testing.M) {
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
