package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/examples/operator/v1alpha1"
)

// A publisher writes Kubernetes Events in the background. The usual recorder has one
// queue, merges an object's events after ten messages and drops them after 25. That
// would lose most failures of a large batch, so warnings have a recorder of their own.
type publisher struct {
	scheme       *runtime.Scheme
	routine      record.EventRecorder
	warnings     record.EventRecorder
	broadcasters []record.EventBroadcaster
}

func newPublisher(config *rest.Config, scheme *runtime.Scheme) (*publisher, error) {
	api, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	sink := &typedcorev1.EventSinkImpl{Interface: api.Events("")}
	p := &publisher{scheme: scheme}
	// Each reason has its own allowance, so that many clusters do not crowd out the stages.
	p.routine = p.startRecorder(sink, record.CorrelatorOptions{SpamKeyFunc: byReason})
	// Only the repeats of one message are merged and limited.
	p.warnings = p.startRecorder(sink, record.CorrelatorOptions{
		SpamKeyFunc: byMessage,
		KeyFunc: func(event *corev1.Event) (string, string) {
			return byMessage(event), event.Message
		},
	})
	return p, nil
}

func byReason(event *corev1.Event) string {
	return string(event.InvolvedObject.UID) + "/" + event.Reason
}

func byMessage(event *corev1.Event) string {
	return byReason(event) + "/" + event.Message
}

func (p *publisher) startRecorder(sink record.EventSink, options record.CorrelatorOptions) record.EventRecorder {
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(options))
	broadcaster.StartRecordingToSink(sink)
	p.broadcasters = append(p.broadcasters, broadcaster)
	return broadcaster.NewRecorder(p.scheme, corev1.EventSource{Component: "daytwo-operator"})
}

// Start implements a manager's Runnable, so that the recorders end with the manager.
func (p *publisher) Start(ctx context.Context) error {
	<-ctx.Done()
	p.close()
	return nil
}

// NeedLeaderElection is false, since a replica that never leads has recorders too.
func (p *publisher) NeedLeaderElection() bool {
	return false
}

func (p *publisher) close() {
	for _, broadcaster := range p.broadcasters {
		broadcaster.Shutdown()
	}
}

func (p *publisher) warn(cgu *v1alpha1.ClusterGroupUpgrade, reason, message string) {
	p.warnings.Event(cgu, corev1.EventTypeWarning, reason, message)
}

func (p *publisher) inform(cgu *v1alpha1.ClusterGroupUpgrade, reason, message string) {
	p.routine.Event(cgu, corev1.EventTypeNormal, reason, message)
}

func (p *publisher) publish(cgu *v1alpha1.ClusterGroupUpgrade, event conditions.Event) {
	switch event.Kind {
	case conditions.EventFailure:
		p.warn(cgu, "CommandFailed", event.Failure.String())
	case conditions.EventCluster:
		if event.State == conditions.Complete {
			p.inform(cgu, "ClusterComplete", event.Message)
		} else {
			p.warn(cgu, "ClusterIncomplete", event.Message)
		}
	case conditions.EventCondition:
		if isBadNews(event.Condition) {
			p.warn(cgu, event.Condition.Reason, event.Message)
		} else {
			p.inform(cgu, event.Condition.Type, event.Message)
		}
	case conditions.EventBatch:
		p.inform(cgu, "BatchOpened", event.Message)
	default:
		p.inform(cgu, "Note", event.Message)
	}
}

func isBadNews(condition metav1.Condition) bool {
	if condition.Status == metav1.ConditionTrue {
		return condition.Reason == "PartiallyDone"
	}
	return condition.Type != conditions.Progressing && condition.Reason != "InProgress"
}
