"""A real Slurm on loopback, set up as sites do: it binds tasks, and each node has its own host name.

n1 and n2 run on this computer's CPUs. n3, alone in the partition `smt`, pretends to have four cores of two
threads and four GPUs. Slurm chooses masks for it as for real ones and shows them in SLURM_CPU_BIND_LIST,
but they are not applied.
"""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import needs
from support.project import until
from support.slurm_accounting import PROGRAMS, Accounting, sbin_program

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
TaskPlugin=task/affinity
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
NodeName=n1 NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 RealMemory=16000 Features=fast Gres=gpu:old:1
NodeName=n2 NodeAddr=127.0.0.1 Port={ports[2]} CPUs=256 RealMemory=16000
NodeName=n3 NodeAddr=127.0.0.1 Port={ports[3]} CoresPerSocket=4 ThreadsPerCore=2 \
 RealMemory=16000 Gres=gpu:4
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=5-00:00:00
PartitionName=oasis Nodes=n1,n2 DefaultTime=60
PartitionName=short Nodes=n1 MaxTime=10
PartitionName=capped Nodes=n1 MaxMemPerNode=8000
PartitionName=percpu Nodes=n1 MaxMemPerCPU=2000
PartitionName=standard Nodes=n1,n2
PartitionName=urgent Nodes=n1,n2 PriorityTier=10
PartitionName=smt Nodes=n3
"""
GRES = """\
NodeName=n1 Name=gpu Type=old File=/dev/zero
NodeName=n3 Name=gpu File=/dev/zero
NodeName=n3 Name=gpu File=/dev/full
NodeName=n3 Name=gpu File=/dev/random
NodeName=n3 Name=gpu File=/dev/urandom
"""
NODES = ("n1", "n2", "n3")
AS_NODE = 'hostname "$0" && mount --bind "$1" /etc/hosts && shift && exec "$@"'


def _free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in sockets]
    for server in sockets:
        server.close()
    return ports


class SlurmCluster:
    name, queue_key = "slurm", "partition"

    def __init__(self, accounting=False):
        for name in ("munged", "slurmctld", "slurmd", "sbatch", "cc", *(PROGRAMS if accounting else ())):
            sbin_program(name)
        if subprocess.run([needs.program("unshare"), "--uts", "--mount", "true"]).returncode:
            needs.absent("only root can give each node of the test Slurm its own host name")
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        folder.chmod(0o755)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        values = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser(), "folder": folder}
        ports = _free_ports(6)
        (folder / "slurm.conf").write_text(CONF.format(ports=ports, **values))
        (folder / "gres.conf").write_text(GRES)
        (folder / "hosts").write_text(f"127.0.0.1 localhost {values['host']} {' '.join(NODES)}\n")
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        files = {
            "socket": "socket",
            "key-file": "key",
            "pid-file": "pid",
            "seed-file": "seed",
            "log-file": "log",
        }
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        self._daemons = {"munged": self.start("munged", "-F", "--force", *options)}
        until((folder / "munge.socket").exists)
        self.accounting = Accounting(self, *ports[4:]) if accounting else None
        self.come_back()
        for node in NODES:
            self._daemons[node] = self._start_node(node)
        self.reset()

    def start(self, name, *options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
        return subprocess.Popen([sbin_program(name), *options], env=os.environ | self.env, **quiet)

    def _start_node(self, node):
        pretence = []
        if node == "n3":
            library = self.folder / "unbound.so"
            source = b"int sched_setaffinity() { return 0; }"
            subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, check=True)
            pretence = ["HWLOC_SYNTHETIC=pack:1 core:4 pu:2", f"LD_PRELOAD={library}"]
        named = ["--uts", "--mount", "--propagation=slave", "sh", "-c", AS_NODE, node, self.folder / "hosts"]
        return self.start("unshare", *named, "env", *pretence, sbin_program("slurmd"), "-D", "-N", node)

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

    def suspend(self, job):
        self.call("scontrol", "suspend", job)

    def resume(self, job):
        self.call("scontrol", "resume", job)

    def hold_all(self, held):
        self.call("scontrol", "update", "PartitionName=main", f"State={'DOWN' if held else 'UP'}")

    def go_away(self):
        controller = self._daemons.pop("controller")
        controller.terminate()
        controller.wait()

    def come_back(self):
        if "controller" not in self._daemons:
            self._daemons["controller"] = self.start("slurmctld", "-D")

    def reset(self):
        self.come_back()
        until(lambda: "UP" in self.call("scontrol", "ping"))
        if jobs := self.live():
            self.call("scancel", "--signal=KILL", "--full", *jobs)
            self.call("scancel", *jobs)
        if self.accounting:
            self.accounting.lift_limits()
        self.hold_all(False)
        self.call("scontrol", "update", f"NodeName={','.join(NODES)}", "State=RESUME")
        until(lambda: set(self.call("sinfo", "--noheader", "--Node", "--format=%T").split()) == {"idle"})
        self._earlier = {job.split()[0] for job in self.call("scontrol", "-o", "show", "jobs").splitlines()}

    def stop(self):
        self.reset()
        munge, *others = self._daemons.values()
        for daemon in [*reversed(others), *(self.accounting.daemons if self.accounting else ()), munge]:
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
