package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/daytwo/daytwo/conditions"
	"github.com/daytwo/daytwo/internal/capture"
	"github.com/daytwo/daytwo/internal/process"
)

const (
	// grace is the time between asking a command to end and killing it.
	grace = 5 * time.Second
	// noExitCode is for a command that did not end by itself.
	noExitCode = -1
	// outputRead is how much of a command's output is masked, and outputKept how much of
	// that is reported. Cutting first could part a secret from what gives it away.
	outputRead = 16 << 10
	outputKept = 1 << 10
)

// A result is how a command has ended. Exit code 0 means success, and nothing else does.
type result struct {
	exitCode int
	timedOut bool
	// interrupted is set if the command was ended from outside, which is no failure of its own.
	interrupted bool
	// output is the masked end of what it printed, or why it could not run.
	output string
	// logPath is where all of its output is, if that was kept.
	logPath string
}

func (r result) cause() conditions.Cause {
	return conditions.Cause{ExitCode: max(r.exitCode, 0), Output: r.output}
}

func (f *Fleet) resultOfError(err error) result {
	return result{exitCode: noExitCode, output: f.outputEnd(err.Error(), false)}
}

// A shell is one run of /bin/sh.
type shell struct {
	action conditions.Action
	args   []string
	limit  time.Duration
	// inherited are its files from descriptor 3 on.
	inherited []*os.File
	// log takes its output, if set. A pipe would break when this process dies, and end the command.
	log *os.File
}

func (f *Fleet) runCheck(a conditions.Action) result {
	limit := f.options.CheckTimeout
	r := f.run(f.ctx, shell{action: a, args: []string{"-c", f.options.Check}, limit: limit})
	if r.timedOut {
		r.output = strings.TrimSpace(fmt.Sprintf("%s\nthe check did not end within %v", r.output, limit))
	}
	return r
}

func (f *Fleet) runJob(ctx context.Context, j *job, clusterLock *os.File) result {
	recordFile, err := f.createRecord(j)
	if err != nil {
		return f.resultOfError(err)
	}
	defer recordFile.Close()

	script, _ := f.options.script(j.Kind)
	sh := shell{
		action:    j.Action,
		args:      []string{"-c", recorder, "sh", script},
		limit:     f.limitOf(j),
		inherited: []*os.File{recordFile},
	}
	if clusterLock != nil {
		line, err := f.startedWorkLine(j)
		if err != nil {
			return f.resultOfError(err)
		}
		sh.args = append(sh.args, line)
		sh.inherited = append(sh.inherited, clusterLock)
	}
	if f.options.Dir != "" {
		sh.log, err = os.OpenFile(f.logPath(j.Key), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
		if err != nil {
			return f.resultOfError(err)
		}
		defer sh.log.Close()
	}
	r := f.run(ctx, sh)
	if r.timedOut {
		f.recordTimeout(j.Key)
	}
	f.maskLog(j.Key)
	return r
}

func (f *Fleet) run(ctx context.Context, sh shell) result {
	ctx, cancel := context.WithTimeout(ctx, sh.limit)
	defer cancel()

	cmd := exec.CommandContext(ctx, "/bin/sh", sh.args...)
	cmd.Env = append(os.Environ(), environment(sh.action)...)
	cmd.ExtraFiles = sh.inherited
	output := capture.Output{Limit: outputRead}
	cmd.Stdout = output.Stdout()
	if sh.log != nil {
		cmd.Stdout = sh.log
	}
	cmd.Stderr = cmd.Stdout
	// What the command leaves in the background may keep the pipe open.
	cmd.WaitDelay = time.Second
	stopped := false
	cmd.Cancel = func() error {
		stopped = true
		return process.EndGroup(cmd.Process, grace)
	}
	process.OwnGroup(cmd)

	err := cmd.Run()
	r := result{exitCode: noExitCode}
	switch {
	case stopped || cmd.ProcessState == nil && ctx.Err() != nil:
		r.timedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
		r.interrupted = !r.timedOut
	case cmd.ProcessState == nil:
		return f.resultOfError(err)
	default:
		r.exitCode = process.ExitCode(cmd.ProcessState)
	}
	if r.exitCode == 0 {
		return r
	}
	if sh.log == nil {
		r.output = f.outputEnd(output.Finish())
		return r
	}
	r.logPath = sh.log.Name()
	r.output = f.readLogEnd(r.logPath)
	return r
}

func (f *Fleet) readLogEnd(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "its output is lost: " + err.Error()
	}
	offset := max(0, info.Size()-outputRead)
	data, err := readFrom(path, offset)
	if err != nil {
		return "its output is lost: " + err.Error()
	}
	return f.outputEnd(string(data), offset > 0)
}

// outputEnd masks text, which is the end of a longer one if truncated, and cuts it to size.
func (f *Fleet) outputEnd(text string, truncated bool) string {
	text = strings.TrimSpace(text)
	if _, rest, found := strings.Cut(text, "\n"); truncated && found {
		// The first line is not whole, so a secret in it might not be recognised.
		text = rest
	}
	text = f.masker.mask(text)
	text = text[max(0, len(text)-outputKept):]
	return strings.ToValidUTF8(text, "?")
}

func environment(a conditions.Action) []string {
	return []string{
		"ACTION=" + string(a.Kind),
		"CLUSTER=" + a.Cluster,
		"POLICY=" + a.Policy,
		"ACTION_KEY=" + a.Key,
		"UPGRADE=" + strings.Trim(a.Upgrade.Namespace+"/"+a.Upgrade.Name, "/"),
		"LABELS=" + editLines(a.Edit.AddClusterLabels, a.Edit.RemoveClusterLabels),
		"ANNOTATIONS=" + editLines(a.Edit.AddClusterAnnotations, a.Edit.RemoveClusterAnnotations),
	}
}

// editLines writes an edit as the arguments of kubectl label, one a line.
func editLines(add map[string]string, remove []string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(add)) {
		lines = append(lines, key+"="+add[key])
	}
	for _, key := range remove {
		lines = append(lines, key+"-")
	}
	return strings.Join(lines, "\n")
}
