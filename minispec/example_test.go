package minispec_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/daytwo/daytwo/minispec"
)

func ExampleTemplate_Render() {
	file := minispec.Template{Name: "setup.yaml", Text: []byte(`
hare:
  upgrade:
    args: --config $URL
    pre: hare_setup stop
    post:
      cmd: hare_setup rejoin
      when: {{ flow == 'upgrade' and level == 'node' }}
  backup:
    script: hare_setup backup
`)}
	spec, err := file.Render(minispec.Context{Flow: minispec.Upgrade, Level: minispec.Node})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(spec.Components[0].Hook("post-upgrade").Script())
	fmt.Println(spec.Warnings[0])
	// Output:
	// hare_setup rejoin --config $URL
	// setup.yaml:10: script: is ignored, so this command will not run; write cmd: in its place
}

// Includes can come from any file system of the caller's own.
func ExampleOptions() {
	file := minispec.Template{Name: "setup.yaml", Text: []byte("{% include 'common.yaml' %}"), Options: minispec.Options{
		Includes: fstest.MapFS{"common.yaml": {Data: []byte("{{ name }}:\n  init: {{ name }}_setup init\n")}},
		Vars:     map[string]any{"name": "motr"},
	}}
	spec, err := file.Render(minispec.Context{Flow: minispec.Deploy, Level: minispec.Node})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(spec.Components[0].Hook("init").Script())
	// Output: motr_setup init
}

func ExampleTemplate_Lint() {
	warnings, err := minispec.Template{Name: "setup.yaml", Text: []byte("hare:\n  confg: hare_setup config\n")}.Lint()
	fmt.Println(len(warnings), warnings[0].Line, warnings[0].Hook, err)
	// Output: 1 2 config <nil>
}
