package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"k8s.io/apimachinery/pkg/api/meta"
)

// remediate logs its start, and makes the cluster compliant. A test steers it with files:
// it fails if there is a fail-CLUSTER, and waits while there is a hold-CLUSTER.
// It dies with its operator, as it would in a pod.
const remediate = `
echo "$CLUSTER" >>"log-${UPGRADE#*/}"
echo "$CLUSTER" >>log
echo "$REPLICA" >leader
operator=$(cat "$REPLICA.pid")
echo $$ >"pid-$CLUSTER"
if [ -e "fail-$CLUSTER" ]; then echo "disk is 100% full"; exit 3; fi
while [ -e "hold-$CLUSTER" ] && kill -0 "$operator"; do sleep 0.1; done
kill -0 "$operator" && touch "done-$CLUSTER-$POLICY"
`

// startOperator starts a replica that works through commands.
func (c cluster) startOperator(name string, flags ...string) *exec.Cmd {
	c.Helper()
	commands := []string{
		"--fleet=fleet.yaml", "--interval=200ms",
		"--check=test -e done-$CLUSTER-$POLICY", "--remediate=" + remediate,
		"--precache=test ! -e fail-$CLUSTER", "--edit=true",
	}
	return c.startReplica(name, append(commands, flags...)...)
}

// startReplica starts the operator under its own account.
func (c cluster) startReplica(name string, flags ...string) *exec.Cmd {
	c.Helper()
	login := c.Server.Login("daytwo", "operator")
	cmd := exec.Command(must(os.Executable()), "--kubeconfig="+login.Kubeconfig, "--leader-namespace=daytwo")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = []string{"RUN_OPERATOR=1", "REPLICA=" + name}
	c.Server.Spawn(name, cmd)
	c.write(name+".pid", fmt.Sprint(cmd.Process.Pid))
	return cmd
}

// stopOperator also deletes the lease, so that the next replica need not wait for it.
func (c cluster) stopOperator(cmd *exec.Cmd) {
	c.Helper()
	c.Check(cmd.Process.Signal(syscall.SIGTERM))
	c.Check(cmd.Wait())
	c.Kubectl("delete", "lease", "daytwo-operator", "-n", "daytwo")
}

// awaitReason waits until a condition has the reason, for the present generation.
func (c cluster) awaitReason(name, conditionType, reason string) {
	c.Helper()
	c.Eventually(fmt.Sprintf("%s of %s has the reason %s", conditionType, name, reason), func() bool {
		cgu := c.Get(name)
		condition := meta.FindStatusCondition(cgu.Status.Conditions, conditionType)
		return condition != nil && condition.Reason == reason && condition.ObservedGeneration == cgu.Generation
	})
}

func (c cluster) awaitSuccess(name string) {
	c.Helper()
	c.Kubectl("wait", "--timeout=1m", "--for=condition=Succeeded", "cgu/"+name)
}

func (c cluster) awaitRemediation(clusterName string) {
	c.Helper()
	c.Eventually(clusterName+" is being remediated", func() bool {
		return c.read("pid-"+clusterName) != ""
	})
}

// hold keeps a cluster's remediation running until release is called.
func (c cluster) hold(clusterName string) {
	c.write("hold-"+clusterName, "")
}

func (c cluster) release(clusterName string) {
	c.Helper()
	c.Check(os.Remove(c.path("hold-" + clusterName)))
}
