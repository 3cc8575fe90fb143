package conditions

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/internal/statefile"
)

// ErrLocked means that another run holds the state file.
var ErrLocked = statefile.ErrLocked

// ErrChanged means that the state file has an upgrade of this name that ended under another spec.
var ErrChanged = errors.New("the stored upgrade ended on other terms")

const stateVersion = 1

// state is a Runner's file. It keeps the upgrades of earlier runs, which can be blockers.
type state struct {
	Version  int       `json:"version"`
	Upgrades []Upgrade `json:"upgrades"`
}

// openState gives the upgrades their stored statuses, and puts them first.
func openState(path string, upgrades []Upgrade, now time.Time) (s state, unlock func() error, err error) {
	var stored state
	if unlock = func() error { return nil }; path != "" {
		if unlock, err = statefile.Lock(path); err != nil {
			return s, nil, err
		}
		if err := statefile.Load(path, "upgrade state", stateVersion, &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, nil, errors.Join(err, unlock())
		}
	}
	for _, u := range upgrades {
		same := func(other Upgrade) bool { return other.ref() == u.ref() }
		if slices.ContainsFunc(s.Upgrades, same) {
			return s, nil, errors.Join(fmt.Errorf("the upgrade %s is given twice", u.Name), unlock())
		}
		if i := slices.IndexFunc(stored.Upgrades, same); i >= 0 {
			old := stored.Upgrades[i]
			if u.UID, u.Generation, u.Status = old.UID, old.Generation, old.Status; !equality.Semantic.DeepEqual(old.Spec, u.Spec) {
				if u.Generation++; old.Status.Ended() { // Else the old success would pass for the new work's.
					return s, nil, errors.Join(fmt.Errorf("%w: %s has ended in %s under another spec; give it a new name or state file", ErrChanged, u.Name, path), unlock())
				}
			}
			u.Status.restartJobClocks(now)
			stored.Upgrades = slices.Delete(stored.Upgrades, i, i+1)
		} else if u.UID == "" { // so that no job of an earlier upgrade by this name is taken for its own
			u.UID = types.UID(rand.Text())
		}
		u.Generation = max(1, u.Generation)
		s.Upgrades = append(s.Upgrades, u)
	}
	return state{stateVersion, append(s.Upgrades, stored.Upgrades...)}, unlock, nil
}

func (s state) save(path string) error {
	if path == "" {
		return nil
	}
	return statefile.Save(path, s)
}
