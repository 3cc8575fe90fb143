package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/internal/process"
)

// recallJobs takes over the jobs of earlier processes. If it fails, it has taken over none.
func (f *Fleet) recallJobs(ctx context.Context) error {
	records, err := f.readRecords()
	if err != nil {
		return err
	}
	// Edits must be made in their order.
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Sequence, b.Sequence) })
	var jobs []*job
	for _, rec := range records {
		j := &job{
			Action:   rec.Action,
			owner:    ownerOfAction(rec.Action),
			cluster:  f.clusterNamed(rec.Action.Cluster),
			sequence: rec.Sequence,
			started:  rec.Started,
			orphan:   true,
		}
		jobs = append(jobs, j)
		if j.isEdit() && rec.exitCode == 0 {
			if err := f.recoverEdit(ctx, j); err != nil {
				return err
			}
		}
	}
	for i, j := range jobs {
		f.jobs.sequence = max(f.jobs.sequence, j.sequence)
		f.setRunning(j)
		if j.isRemediation() {
			j.cluster.addRemediation(j)
		}
		if records[i].running {
			f.options.Logger.InfoContext(ctx, "a command of an earlier run is still running", "action", j.String())
		} else {
			f.maskLog(j.Key)
			f.finishOrphan(j, f.resultOf(j, records[i]))
		}
	}
	return nil
}

// reviewOrphan finds out whether an orphan has ended, and ends it if it should have.
func (f *Fleet) reviewOrphan(j *job, now time.Time) error {
	if j.busy {
		return nil
	}
	rec, err := readRecord(f.recordPath(j.Key))
	if errors.Is(err, fs.ErrNotExist) {
		// Whoever removed the record wants the job forgotten.
		f.finish(j, result{exitCode: noExitCode, interrupted: true})
		return nil
	}
	if err != nil {
		return err
	}
	if !rec.running {
		f.maskLog(j.Key)
		f.collectOrphan(j, f.resultOf(j, rec))
		return nil
	}
	overdue := now.Sub(j.started) > f.limitOf(j)
	if f.options.ReadOnly || !overdue && !j.cancelled {
		return nil
	}
	f.stopOrphan(j, rec)
	return nil
}

func (f *Fleet) collectOrphan(j *job, r result) {
	if !j.isEdit() {
		f.finishOrphan(j, r)
		return
	}
	j.cluster.dropReadings()
	j.busy = true
	f.tasks.Go(func() {
		saved := f.keepEdit(j, r)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.ctx.Err() == nil {
			f.finish(j, saved)
			f.dispatch()
		}
	})
}

func (f *Fleet) finishOrphan(j *job, r result) {
	f.finish(j, r)
	stillAtWork := j.isRemediation() && len(j.cluster.remediations) > 0
	if stillAtWork && !f.options.ReadOnly {
		// The cluster's lock ended with the command. Another process may have it by now,
		// which followLocks reports.
		_ = f.lockCluster(j)
	}
}

// withinReach reports whether a running command can be ended from here. Its lock proves that the
// process id is still the command's, but the id means nothing on another host or in another container.
func (r *record) withinReach() bool {
	return r.pid > 1 && r.Host == thisHost()
}

// endCommands ends the commands that records show to be running, and waits until they are gone.
func (f *Fleet) endCommands(records []record) error {
	errs := make([]error, len(records))
	var group sync.WaitGroup
	for i, rec := range records {
		if !rec.running {
			f.maskLog(rec.Action.Key)
			continue
		}
		if !rec.withinReach() {
			errs[i] = errUnstoppable(rec.Action)
			continue
		}
		f.options.Logger.Info("ending a command of an earlier run", "action", rec.Action.String())
		group.Go(func() {
			errs[i] = endGroup(rec.pid)
			f.maskLog(rec.Action.Key)
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// stopOrphan ends, in the background, a command that rec shows to be running.
func (f *Fleet) stopOrphan(j *job, rec record) {
	if !rec.withinReach() {
		if !j.unstoppable {
			f.options.Logger.Error(errUnstoppable(j.Action).Error())
		}
		j.unstoppable = true
		return
	}
	j.unstoppable = false
	j.busy = true
	timedOut := !j.cancelled
	f.tasks.Go(func() {
		if timedOut {
			f.recordTimeout(j.Key)
		}
		if err := endGroup(rec.pid); err != nil {
			f.options.Logger.Error("a command of an earlier process cannot be ended", "action", j.String(), "error", err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		j.busy = false
	})
}

func endGroup(pid int) error {
	leader, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	err = process.EndGroup(leader, grace)
	return errors.Join(err, leader.Release())
}

func errUnstoppable(a conditions.Action) error {
	return fmt.Errorf("%s still runs, but another host or an older release started it; end it by hand", a)
}

// resultOf says how an orphan has ended.
func (f *Fleet) resultOf(j *job, rec record) result {
	if rec.exitCode == 0 {
		return result{}
	}
	if rec.exitCode == noExitCode && !rec.timedOut {
		return result{exitCode: noExitCode, interrupted: true}
	}
	r := result{exitCode: rec.exitCode, timedOut: rec.timedOut}
	r.logPath = f.logPath(j.Key)
	r.output = f.readLogEnd(r.logPath)
	return r
}
