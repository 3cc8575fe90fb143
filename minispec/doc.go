// Package minispec reads a component's setup.yaml: the CORTX mini-provisioner
// format, which says what command to run at each stage of a deployment or upgrade.
//
//	hare:
//	  config: hare_setup config --config $URL
//	  upgrade:
//	    pre:
//	      cmd: hare_setup stop
//	      when: {{ flow == 'upgrade' and level == 'node' }}
//
// A file is a Jinja template of a YAML document. [Template.Render] turns it into the
// hooks of one [Context], and [Template.Lint] checks it in all six:
//
//	template, err := minispec.Load("conf/setup.yaml")
//	spec, err := template.Render(minispec.Context{Flow: minispec.Upgrade, Level: minispec.Node})
//	if hook := spec.Components[0].Hook("pre-upgrade"); hook.Active() {
//		fmt.Println(hook.Script())
//	}
//
// What would be skipped or misread, such as an unknown hook, comes back as a [Warning].
// An undefined variable or broken syntax is a [ParseError]. Package hooks runs the
// commands, and package minispectest tests a spec of your own.
//
// A spec is trusted code, since its commands run as the caller's. The limits on
// size, depth and steps catch accidents. They are not a sandbox.
package minispec
