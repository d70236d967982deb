"""slurmdbd on MariaDB, both on loopback, which a Slurm needs to enforce limits."""

import getpass
import os
import subprocess

import needs
from support.project import until

ORDINARY_USER = "nobody"
PROGRAMS = ("slurmdbd", "mariadbd", "mariadb-install-db")
DBD_CONF = """\
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={dbd_port}
SlurmUser={user}
PidFile={folder}/dbd.pid
LogFile={folder}/dbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database_port}
StorageUser=slurm
"""
SLURM_CONF = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={dbd_port}
AccountingStoragePass={folder}/munge.socket
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:old
"""
SMALL = ("--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0")


def sbin_program(name):
    return needs.program(name, path=f"{os.environ['PATH']}:/usr/sbin")


class Accounting:
    def __init__(self, cluster, dbd_port, database_port):
        self._cluster, self._limits = cluster, []
        folder, user = cluster.folder, getpass.getuser()
        values = {"folder": folder, "user": user, "dbd_port": dbd_port, "database_port": database_port}
        with (folder / "slurm.conf").open("a") as file:
            file.write(SLURM_CONF.format(**values))
        (folder / "slurmdbd.conf").write_text(DBD_CONF.format(**values))
        (folder / "slurmdbd.conf").chmod(0o600)
        own = [f"--datadir={folder}/database", f"--socket={folder}/database.socket", f"--user={user}"]
        install = [sbin_program("mariadb-install-db"), "--no-defaults", "--skip-name-resolve", *own, *SMALL]
        subprocess.run(install, check=True, capture_output=True)
        address = ["--bind-address=127.0.0.1", f"--port={database_port}", "--skip-grant-tables"]
        database = cluster.start("mariadbd", "--no-defaults", *own, *address, *SMALL)
        until((folder / "database.socket").exists)
        self.daemons = [cluster.start("slurmdbd", "-D"), database]
        until(lambda: "normal" in cluster.call("sacctmgr", "--noheader", "show", "qos"))
        self.manage("add", "cluster", "test")
        self.manage("add", "account", "faculty")
        self.manage("add", "account", "team", "Parent=faculty")
        self.manage("add", "user", f"{user},{ORDINARY_USER}", "Account=team")

    def manage(self, *arguments):
        command, env = ["sacctmgr", "--immediate", *arguments], os.environ | self._cluster.env
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr

    def limit(self, setting, of="qos normal"):
        """Set one limit until the test ends, such as MaxTRESPerUser=cpu=1."""
        self._limits.append((setting, of))
        self._set(setting, of)

    def lift_limits(self):
        while self._limits:
            setting, of = self._limits.pop()
            self._set(setting.rpartition("=")[0] + "=-1", of)

    def _set(self, setting, of):
        self.manage("modify", *of.split(), "set", setting)
