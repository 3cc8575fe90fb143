// Package command is a [conditions.Fleet] that runs the caller's shell commands.
//
// Each command runs in the background under /bin/sh, with this process's
// environment and:
//
//	ACTION       check, remediate, precache, backup, beforeEnable or afterCompletion
//	CLUSTER      the cluster's name
//	POLICY       for check and remediate
//	ACTION_KEY   the same at each attempt of one action; empty for a check
//	UPGRADE      namespace/name; empty for a check
//	LABELS       for an edit: lines of key=value to add and key- to remove
//	ANNOTATIONS  likewise
//
// The end of a failed command's output reaches the status and the logger. Masked in it are
// the values of environment variables that are named like a secret, such as API_TOKEN, and
// passwords and tokens that their context gives away, as in a URL. A job's log in
// Options.Dir is masked in the same way once its command has ended.
package command
