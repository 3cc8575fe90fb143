package controller

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A clusterState is a value of the label "state". Each cluster of an upgrade has one.
type clusterState string

const (
	stateWaiting    clusterState = "waiting"
	stateInProgress clusterState = "in_progress"
	stateComplete   clusterState = "complete"
	stateTimedOut   clusterState = "timed_out"
	stateFailed     clusterState = "failed"
	stateLeftOut    clusterState = "left_out"
)

var clusterStates = []clusterState{stateWaiting, stateInProgress, stateComplete, stateTimedOut, stateFailed, stateLeftOut}

// Only the leader steps upgrades, so a sum over the replicas counts each cluster once.
var clusterGauge = prometheus.NewGaugeVec(prometheus.GaugeOpts{
	Name: "daytwo_upgrade_clusters",
	Help: "The clusters of a ClusterGroupUpgrade, by state.",
}, []string{"upgrade_namespace", "upgrade", "state"})

// registerMetrics has an effect once, since the registry is shared by all managers of a process.
var registerMetrics = sync.OnceValue(func() error {
	return metrics.Registry.Register(clusterGauge)
})

func recordClusters(cgu *v1alpha1.ClusterGroupUpgrade) {
	counts := countClusters(cgu.Status.Status)
	for _, state := range clusterStates {
		gauge := clusterGauge.WithLabelValues(cgu.Namespace, cgu.Name, string(state))
		gauge.Set(float64(counts[state]))
	}
}

func forgetClusters(name types.NamespacedName) {
	clusterGauge.DeletePartialMatch(prometheus.Labels{"upgrade_namespace": name.Namespace, "upgrade": name.Name})
}

// countClusters lets each part of the status overrule those before it.
func countClusters(status conditions.Status) map[clusterState]int {
	states := map[string]clusterState{}
	for _, batch := range status.RemediationPlan {
		for _, name := range batch {
			states[name] = stateWaiting
		}
	}
	for name, progress := range status.Rollout.CurrentBatchRemediationProgress {
		if progress.State == "InProgress" && !status.Ended() {
			states[name] = stateInProgress
		}
	}
	for _, result := range status.Clusters {
		switch result.State {
		case conditions.Complete:
			states[result.Name] = stateComplete
		case conditions.TimedOut:
			states[result.Name] = stateTimedOut
		case conditions.Failed:
			states[result.Name] = stateFailed
		}
	}
	for _, name := range status.LeftOut() {
		states[name] = stateLeftOut
	}
	counts := map[clusterState]int{}
	for _, state := range states {
		counts[state]++
	}
	return counts
}
