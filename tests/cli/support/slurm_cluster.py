"""A Slurm of one node, with all its files in one folder."""

import contextlib
import os
import socket
import subprocess

from sweep_support import wait_for

CONFIGURATION = """
ClusterName=convrig
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes={host} Default=YES
PartitionName=gpu Nodes={host}
"""


class Cluster:
    def __init__(self, folder):
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        return subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True).stdout.strip()

    def is_idle(self):
        return self("sinfo", "-h", "-p", "main", "-o", "%T") == "idle" and not self("squeue", "-h")


@contextlib.contextmanager
def running_cluster(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "the daemons are to see no network but a loopback"
    cluster = Cluster(folder)
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=socket.gethostname().split(".")[0], folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # Version 2 wants systemd, even when it is unused.
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    munge_files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]

    with contextlib.ExitStack() as stack:

        def start(*command):
            log = stack.enter_context(open(folder / f"{command[0]}.log", "w"))
            daemon = subprocess.Popen(
                [f"/usr/sbin/{command[0]}", *command[1:]], env=os.environ | cluster.variables, stdout=log, stderr=log
            )
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge_files)
        wait_for((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(cluster.is_idle)
        try:
            yield cluster
        finally:
            cluster("scancel", "--user=root")
            wait_for(cluster.is_idle)
