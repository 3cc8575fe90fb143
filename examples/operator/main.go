// Command operator reconciles ClusterGroupUpgrade resources, on an Open Cluster
// Management hub or through shell commands.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	_ "time/tzdata" // A maintenance window names a time zone, and a small image has none.

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

func main() {
	s, err := parseFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(2)
	}
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                  scheme,
		Cache:                   cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                 server.Options{BindAddress: s.metricsAddress},
		LeaderElection:          true,
		LeaderElectionID:        "daytwo-operator",
		LeaderElectionNamespace: s.leaderNamespace,
	})
	if err != nil {
		return err
	}
	if s.fleetPath == "" {
		return runOnHub(manager, s)
	}
	return runWithCommands(manager, s)
}
