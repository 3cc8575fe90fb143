// Package frrtest runs a real routed fabric on one Linux machine, for tests: FRR on
// every switch, OpenSSH for the logins, and numbered packets between the hosts. It builds
// any [Design], or takes your own configuration of each [Node].
//
// The lab lives in namespaces of its own, which end with the process that started it.
// It needs root or user namespaces, and Debian's packages frr, openssh-server,
// iproute2 and nftables. On the machine itself it opens one loopback port for each switch.
//
// For bonds, VRFs and VLANs the lab runs inside user-mode Linux. That needs the packages
// user-mode-linux, kmod and udev too, but neither root nor user namespaces.
//
// To open sockets inside the lab, and as the first process of that guest, it
// runs the current program again, which this
// package's init function catches.
package frrtest
