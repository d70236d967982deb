"""A real Slurm on loopback, with no accounting database."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import needs
from support.project import until

CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/ctld.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=50
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
JobRequeue=0
ReturnToService=2
KillWait=5
MessageTimeout=4
NodeName=n1 NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 RealMemory=16000 Features=fast Gres=gpu:1
NodeName=n2 NodeAddr=127.0.0.1 Port={ports[2]} CPUs=256 RealMemory=16000
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=5-00:00:00
PartitionName=oasis Nodes=n1,n2 DefaultTime=60
PartitionName=short Nodes=n1 MaxTime=10
PartitionName=capped Nodes=n1 MaxMemPerNode=8000
PartitionName=urgent Nodes=n1,n2 PriorityTier=10
"""


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or needs.absent(
        f"{name} is not installed"
    )


def _free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in sockets]
    for server in sockets:
        server.close()
    return ports


class SlurmCluster:
    name, queue_key = "slurm", "partition"

    def __init__(self):
        self._programs = {name: _program(name) for name in ("munged", "slurmctld", "slurmd", "sbatch")}
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        folder.chmod(0o755)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        values = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser(), "folder": folder}
        (folder / "slurm.conf").write_text(CONF.format(ports=_free_ports(3), **values))
        (folder / "gres.conf").write_text("NodeName=n1 Name=gpu File=/dev/zero\n")
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        files = {
            "socket": "socket",
            "key-file": "key",
            "pid-file": "pid",
            "seed-file": "seed",
            "log-file": "log",
        }
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        self._daemons = {"munged": self._start("munged", "-F", "--force", *options)}
        until((folder / "munge.socket").exists)
        self.come_back()
        for node in ("n1", "n2"):
            self._daemons[node] = self._start("slurmd", "-D", "-N", node)
        self.reset()

    def _start(self, name, *options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
        return subprocess.Popen([self._programs[name], *options], env=os.environ | self.env, **quiet)

    def call(self, *command):
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True).stdout

    def live(self):
        return self.call("squeue", "--noheader", "--format=%i").split()

    def submitted(self):
        """The requests of the jobs since the last reset."""
        jobs = self.call("scontrol", "--oneliner", "show", "jobs").splitlines()
        return [job for job in jobs if "JobName=bg-" in job and job.split()[0] not in self._earlier]

    def cancel(self, job):
        self.call("scancel", job)

    def hold_all(self, held):
        self.call("scontrol", "update", "PartitionName=main", f"State={'DOWN' if held else 'UP'}")

    def go_away(self):
        controller = self._daemons.pop("controller")
        controller.terminate()
        controller.wait()

    def come_back(self):
        if "controller" not in self._daemons:
            self._daemons["controller"] = self._start("slurmctld", "-D")

    def reset(self):
        self.come_back()
        until(lambda: "UP" in self.call("scontrol", "ping"))
        self.call("scancel", "--signal=KILL", "--full", f"--user={getpass.getuser()}")
        self.call("scancel", f"--user={getpass.getuser()}")
        self.hold_all(False)
        self.call("scontrol", "update", "NodeName=n1,n2", "State=RESUME")
        until(lambda: set(self.call("sinfo", "--noheader", "--Node", "--format=%T").split()) == {"idle"})
        self._earlier = {job.split()[0] for job in self.call("scontrol", "-o", "show", "jobs").splitlines()}

    def stop(self):
        self.reset()
        for daemon in reversed(self._daemons.values()):
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
