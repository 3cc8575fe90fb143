package controller

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// managerOptions are those of somebody else's operator, whose own controllers run on every replica.
func managerOptions(scheme *runtime.Scheme) ctrl.Options {
	return ctrl.Options{
		Scheme:     scheme,
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), NeedLeaderElection: new(false)},
	}
}

func TestAddRefusesBadArguments(t *testing.T) {
	// Making a manager sends no request, so nothing has to listen here.
	unused := &rest.Config{Host: "https://127.0.0.1:0"}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	manager := must(ctrl.NewManager(unused, managerOptions(scheme)))
	withoutTypes := must(ctrl.NewManager(unused, managerOptions(runtime.NewScheme())))
	dryOptions := managerOptions(scheme)
	dryOptions.Client.DryRun = new(true)
	dry := must(ctrl.NewManager(unused, dryOptions))
	used := must(ctrl.NewManager(unused, managerOptions(scheme)))
	if err := Add(used, &quietFleet{}, Options{}); err != nil {
		t.Fatal(err)
	}

	tests := []struct {
		name    string
		manager ctrl.Manager
		fleet   Fleet
		options Options
		want    string
	}{
		{name: "no manager", fleet: &quietFleet{}, want: "manager must be"},
		{name: "no fleet", manager: manager, want: "fleet must be"},
		{name: "a scheme without the types", manager: withoutTypes, fleet: &quietFleet{}, want: "v1alpha1.AddToScheme"},
		{name: "a dry run", manager: dry, fleet: &quietFleet{}, want: "Client.DryRun must not be set"},
		{name: "a second controller", manager: used, fleet: &quietFleet{}, want: "has the controller already"},
		{
			name:    "a negative idle poll",
			manager: manager,
			fleet:   &quietFleet{},
			options: Options{IdlePoll: -time.Second},
			want:    "Options.IdlePoll must not be negative, got -1s",
		},
		{
			name:    "a negative limit for backups",
			manager: manager,
			fleet:   &quietFleet{},
			options: Options{Step: conditions.Options{BackupTimeout: -time.Second}},
			want:    "BackupTimeout must not be negative, got -1s",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			err := Add(test.manager, test.fleet, test.options)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %s", err, test.want)
			}
		})
	}
}

// startReplica runs the controller in a manager until the test ends, and waits until its cache is filled.
func (c cluster) startReplica(fleet Fleet) ctrl.Manager {
	c.Helper()
	options := managerOptions(c.API.Scheme())
	options.LeaderElection = true
	options.LeaderElectionID = "embedded"
	options.LeaderElectionNamespace = "default"
	// The leader must keep its lease on a busy machine too.
	options.LeaseDuration = new(10 * time.Minute)
	options.RenewDeadline = new(5 * time.Minute)
	manager := must(ctrl.NewManager(c.Server.Config, options))
	c.Check(Add(manager, fleet, Options{}))

	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() {
		stopped <- manager.Start(ctx)
	}()
	c.Cleanup(func() {
		cancel()
		// A manager reports the end of its election as an error at times.
		<-stopped
	})
	c.Eventually("the cache is filled", func() bool {
		return manager.GetCache().List(ctx, &v1alpha1.ClusterGroupUpgradeList{}) == nil
	})
	return manager
}

// A watchedFleet tells of its first observation.
type watchedFleet struct {
	busyFleet
	observed chan struct{}
}

func (f *watchedFleet) Observe(ctx context.Context, u conditions.Upgrade) (conditions.Observation, error) {
	select {
	case f.observed <- struct{}{}:
	default:
	}
	return f.busyFleet.Observe(ctx, u)
}

// testOnlyTheLeaderSteps holds the rule that keeps two replicas from remediating one cluster.
func testOnlyTheLeaderSteps(c cluster) {
	leader := c.startReplica(&busyFleet{})
	<-leader.Elected()
	standby := &watchedFleet{observed: make(chan struct{}, 1)}
	c.startReplica(standby)

	c.Apply("embedded", "clusters: [a]")
	c.AwaitEvent("embedded", "Normal", "BatchOpened", "1")
	select {
	case <-standby.observed:
		c.Error("the replica that does not lead has stepped the upgrade")
	case <-time.After(time.Second):
	}
}
