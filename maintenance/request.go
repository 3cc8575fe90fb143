package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// An Operation is what a run does to each device.
type Operation string

// The operations.
const (
	OpUpgrade  Operation = "upgrade"
	OpActivity Operation = "activity" // the caller's own work, between drain and undrain
	OpDrain    Operation = "drain"    // and leave drained
	OpUndrain  Operation = "undrain"
	OpCheck    Operation = "check"    // only compare the devices with the fabric
	OpStage    Operation = "stage"    // only copy and check the images, under traffic
	OpRollback Operation = "rollback" // to the versions from before an upgrade; see [Runner.RollbackRequest]
)

var operations = []Operation{OpUpgrade, OpActivity, OpDrain, OpUndrain, OpCheck, OpStage, OpRollback}

// A Request says what to do, and within what limits. A run stores it, so that
// it goes on under the same terms. Each zero value is a safe default.
type Request struct {
	Operation Operation `json:"operation,omitempty"` // empty means OpUpgrade
	// Devices are those to work on. Nil means all, though OpDrain, OpUndrain and OpRollback
	// need names. An empty list, as from a filter that matched nothing, is an error.
	Devices []string `json:"devices,omitzero"`

	To             string            `json:"to,omitempty"`           // the target version
	ToByFamily     map[string]string `json:"to_by_family,omitempty"` // in place of To
	AllowDowngrade bool              `json:"allow_downgrade,omitempty"`
	// Earlier gives, for OpRollback, what each of the Devices returns to.
	Earlier map[string]Earlier `json:"earlier,omitempty"`
	// Approved, if set, is a saved plan. The run does exactly its batches, or is refused.
	Approved *Approval `json:"approved,omitempty"`
	// NoDrain upgrades without maintenance mode, which loses traffic.
	NoDrain bool `json:"no_drain,omitempty"`
	// AcceptLoss names devices to work on although they are not hitless, one at a
	// time unless BatchLoss is set. It covers the reasons known when planning, and no later one.
	AcceptLoss []string `json:"accept_loss,omitempty"`
	// BatchLoss lets those devices share a batch, where the other rules hold.
	BatchLoss bool `json:"batch_loss,omitempty"`
	// DryRun changes nothing. It ends after the check, and after trying each batch's first gate.
	DryRun bool `json:"dry_run,omitempty"`

	// Order lists the stages, each "Role@Tier" or a tier alone. A device goes in
	// the latest that names one of its roles, else in its tier's own, else in its
	// tier's first. Empty means CRB-Access@Leaf, CRB-Gateway@Leaf, DC-Gateway@Leaf,
	// CRB-Gateway@Spine, DC-Gateway@Spine, Superspine. A role of the caller's own, as in
	// "border-leaf@Leaf", must be held by some device of that tier.
	Order       []string `json:"order,omitempty"`
	Canaries    []string `json:"canaries,omitempty"`     // go before all others, one at a time
	MaxParallel int      `json:"max_parallel,omitempty"` // devices in a batch; zero means 4
	MinCapacity float64  `json:"min_capacity,omitempty"` // share that stays in service; zero means 0.5

	// Soak is how long the canaries are watched in service before any other device is
	// touched. Hold then pauses the run until it is told to resume.
	Soak time.Duration `json:"soak_ns,omitempty"`
	Hold bool          `json:"hold,omitempty"`

	// BatchTime is the estimate. Zero means 30 minutes, or 5 to stage, drain or undrain.
	BatchTime time.Duration `json:"batch_time_ns,omitempty"`
	// Window, if set, is the time from the start within which batches must end.
	Window time.Duration `json:"window_ns,omitempty"`

	// Checks are added to [DefaultChecks] and the fabric's. One with the same name replaces it,
	// so {Name: "pim", Expr: "true"} turns that one off.
	Checks []HealthCheck `json:"checks,omitempty"`
	// Waive names checks and probes that do not count in this run. Its report lists them.
	Waive  []string `json:"waive,omitempty"`
	Limits Limits   `json:"limits,omitzero"`

	// Name identifies the run in the drain's record on each switch; see [Claim]. If it is
	// empty, one is made up from the time and the request.
	Name string `json:"name,omitempty"`
	// By says who asked, for the record.
	By string `json:"by,omitempty"`
	// Follows names ended runs, whose drains this one may work on and undo. A [Runner] adds
	// those of its journal. Another engine takes them from the last run's Report.Holders.
	Follows []string `json:"follows,omitempty"`
	// TakeOver lets the run work on devices that any other run has drained by the time it
	// checks them. Make sure first that the other run has ended.
	TakeOver bool `json:"take_over,omitempty"`
}

// Earlier is how a device was before an upgrade.
type Earlier struct {
	Version string `json:"version"`
	// UpgradedTo lists the upgrade's targets. A device that runs some third version is refused.
	UpgradedTo []string `json:"upgraded_to,omitempty"`
	// Drained is set if it is to stay drained, should the rollback find it so.
	Drained bool `json:"drained,omitempty"`
	// AddedConfig lists the lines that came with the new image, and so may go with it.
	// LostConfig lists those that went with it, and so must come back.
	AddedConfig []string `json:"added_config,omitempty"`
	LostConfig  []string `json:"lost_config,omitempty"`
	// Unfinished is set if the upgrade stopped short on it.
	Unfinished bool `json:"unfinished,omitempty"`
	// Snapshot is kept of a device that the upgrade did not finish. Its health after the
	// rollback is held to this, and not to how the new image left it.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Options are the terms that cannot be stored with a [Request].
type Options struct {
	// Constraint, if set, is the caller's own rule. It returns why batch may not go
	// out while the devices in out are drained or down. It must depend on nothing
	// else, and must allow every part of a batch that it allows.
	Constraint func(batch, out []Device) error
	// Activity is the caller's own work on a drained device. Only a request with
	// OpActivity calls it, and it is not retried unless the operator says so.
	Activity func(context.Context, Device) error
	// Probes are end-to-end checks by name, used like the fabric's; see [Probe]. Each
	// returns nil if it passes, and must be safe for concurrent use.
	Probes map[string]func(context.Context) error
	// VersionOrders gives a platform, named as in Device.Platform, an order of the
	// caller's own. Each returns -1, 0 or 1, or false if the two versions have no order.
	VersionOrders map[string]func(a, b string) (order int, ordered bool)
}

var defaultOrder = []string{"CRB-Access@Leaf", "CRB-Gateway@Leaf", "DC-Gateway@Leaf", "CRB-Gateway@Spine", "DC-Gateway@Spine", "Superspine"}

// withDefaults checks the request and fills in its zero values, but for its checks.
func (r Request) withDefaults(fabricLimits Limits) (Request, error) {
	r.Operation = cmp.Or(r.Operation, OpUpgrade)
	r.MaxParallel = cmp.Or(r.MaxParallel, 4)
	r.MinCapacity = cmp.Or(r.MinCapacity, 0.5)
	if r.Operation == OpStage || r.Operation == OpDrain || r.Operation == OpUndrain {
		r.BatchTime = cmp.Or(r.BatchTime, 5*time.Minute)
	}
	r.BatchTime = cmp.Or(r.BatchTime, 30*time.Minute)
	r.Limits = r.Limits.or(fabricLimits).or(defaultLimits)
	if len(r.Order) == 0 {
		r.Order = slices.Clone(defaultOrder)
	}
	if err := r.validate(); err != nil {
		return r, err
	}
	return r, r.Limits.validate()
}

func (r Request) validate() error {
	needsNames := r.Operation == OpDrain || r.Operation == OpUndrain || r.Operation == OpRollback
	waitsAfterCanaries := r.Soak > 0 || r.Hold
	switch {
	case !slices.Contains(operations, r.Operation):
		return fmt.Errorf("Operation must be one of %v, got %.40q", operations, r.Operation)
	case r.needsImage() && r.To == "" && len(r.ToByFamily) == 0:
		return fmt.Errorf("the operation %s needs a target version, but To and ToByFamily are empty", r.Operation)
	case !r.needsImage() && r.To != "":
		return fmt.Errorf("Request.To is for an upgrade or staging, got %.60q with the operation %s", r.To, r.Operation)
	case !r.needsImage() && len(r.ToByFamily) > 0:
		return fmt.Errorf("Request.ToByFamily is for an upgrade or staging, got %q with the operation %s", r.ToByFamily, r.Operation)
	case len(r.To) > maxVersionLength:
		return errLongVersion("Request.To", r.To)
	case r.NoDrain && r.Operation != OpUpgrade:
		return fmt.Errorf("Request.NoDrain is for an upgrade, and is set with the operation %s", r.Operation)
	case r.Devices != nil && len(r.Devices) == 0:
		return errors.New("Request.Devices is an empty list; name some, or leave it out to mean all")
	case needsNames && len(r.Devices) == 0:
		return fmt.Errorf("Request.Devices is empty; name the devices to %s", r.Operation)
	case !isShare(r.MinCapacity):
		return fmt.Errorf("Request.MinCapacity must be above 0 and at most 1, got %v", r.MinCapacity)
	case r.MaxParallel < 0:
		return errNegative("Request.MaxParallel", r.MaxParallel)
	case r.BatchTime < 0:
		return errNegative("Request.BatchTime", r.BatchTime)
	case r.Window < 0:
		return errNegative("Request.Window", r.Window)
	case r.Soak < 0:
		return errNegative("Request.Soak", r.Soak)
	case waitsAfterCanaries && len(r.Canaries) == 0:
		return fmt.Errorf("Request.Soak is %v and Hold is %t, but Canaries is empty; name some", r.Soak, r.Hold)
	case waitsAfterCanaries && r.Operation != OpUpgrade && r.Operation != OpActivity:
		return fmt.Errorf("Request.Soak and Hold are for an upgrade or an activity, got %v and %t with the operation %s", r.Soak, r.Hold, r.Operation)
	case r.Operation != OpRollback && len(r.Earlier) > 0:
		return fmt.Errorf("Request.Earlier is for a rollback, got %d devices with the operation %s", len(r.Earlier), r.Operation)
	case r.Name != "" && !runName.MatchString(r.Name):
		return fmt.Errorf("Request.Name must be at most 48 letters, digits and dashes, got %.60q", r.Name)
	}
	for _, family := range slices.Sorted(maps.Keys(r.ToByFamily)) {
		if version := r.ToByFamily[family]; len(version) > maxVersionLength {
			return errLongVersion(fmt.Sprintf("Request.ToByFamily[%.60q]", family), version)
		}
	}
	for _, name := range r.Devices {
		if r.Operation == OpRollback && r.Earlier[name].Version == "" {
			return fmt.Errorf("Request.Earlier[%q].Version is empty; a rollback needs the earlier version of each device", name)
		}
	}
	return nil
}

// maxVersionLength bounds a target, which a plan parses again for each device.
const maxVersionLength = 255

func errLongVersion(field, version string) error {
	return fmt.Errorf("%s must have at most %d bytes, got %d that begin %.40q", field, maxVersionLength, len(version), version)
}

// replacesSoftware reports whether the run reboots its devices into another version.
func (r Request) replacesSoftware() bool {
	return r.Operation == OpUpgrade || r.Operation == OpRollback
}

// changesNothing reports whether the run only reads.
func (r Request) changesNothing() bool { return r.DryRun || r.Operation == OpCheck }
