package frr

import (
	"encoding/json"
	"fmt"
	"strings"
)

// showScript returns a script that runs several show commands in one vtysh, which is slow
// to start. Each command is echoed before its answer. It stops at one whose daemon does not run.
func showScript(commands []string) string {
	return vtyshWith("-E", commands...)
}

// answers holds the output of each command of a showScript.
type answers map[string]string

func splitAnswers(output string) answers {
	builders := map[string]*strings.Builder{}
	current := new(strings.Builder)
	for line := range strings.Lines(output) {
		prompt, rest, echoed := strings.Cut(strings.TrimSpace(line), "# show ")
		if echoed && !strings.Contains(prompt, " ") {
			current = new(strings.Builder)
			builders["show "+rest] = current
			continue
		}
		current.WriteString(line)
	}
	all := answers{}
	for command, answer := range builders {
		all[command] = answer.String()
	}
	return all
}

// text fails for a command that vtysh did not reach, or that a daemon turned down.
func (a answers) text(command string) (string, error) {
	answer, ran := a[command]
	if !ran {
		return "", fmt.Errorf("vtysh did not run %q", command)
	}
	if strings.HasPrefix(answer, "%") || strings.Contains(answer, " is not running") {
		return "", fmt.Errorf("%s: %s", command, excerpt(strings.TrimSpace(answer)))
	}
	return answer, nil
}

// document decodes an answer that is one JSON document.
func document[T any](a answers, command string) (T, error) {
	var value T
	answer, err := a.text(command)
	if err == nil && json.Unmarshal([]byte(answer), &value) != nil {
		err = fmt.Errorf("%s answered %q", command, excerpt(answer))
	}
	return value, err
}

// documents decodes an answer. Some commands print a JSON document for each VRF.
func documents[T any](a answers, command string) ([]T, error) {
	answer, err := a.text(command)
	if err != nil {
		return nil, err
	}
	var all []T
	decoder := json.NewDecoder(strings.NewReader(answer))
	for decoder.More() {
		var document T
		if err := decoder.Decode(&document); err != nil {
			return nil, fmt.Errorf("%s answered %q", command, excerpt(answer))
		}
		all = append(all, document)
	}
	return all, nil
}
