// Package hookstest helps to test code that uses package hooks.
//
// [Fake] is a transport that runs nothing. It records each command and answers
// by rules, which script exit codes, output, delays and unreachable nodes:
//
//	var fake hookstest.Fake
//	fake.On(hookstest.Rule{Node: "n2", Script: "migrate", Exit: 1, Stderr: "disk full\n"})
//	fake.On(hookstest.Rule{Node: "n3", Unreachable: true, Times: 2})
//	// Run the code under test with &fake as its transport, then:
//	fake.AssertScripts(t, "n1", "stop", "migrate", "start")
//
// A Fake has no files, so give the Dispatcher its hooks through a hooks.SourceFunc, not
// through package specdir.
//
// [TestTransport] checks a transport of your own against the contract that
// hooks.Local and sshexec keep.
package hookstest
