"""A real one-node Slurm cluster that listens on loopback only."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo"]
MAX_ARRAY_SIZE = 4

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={directory}/munge.sock
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/ctld.pid
SlurmdPidFile={directory}/d.pid
SlurmctldLogFile={directory}/ctld.log
SlurmdLogFile={directory}/d.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MpiDefault=none
MaxArraySize={max_array_size}
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=262144
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def get_unavailable_reason():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return (
            f"Slurm is not installed (no {missing[0]}); Debian has slurmctld, slurmd, slurm-client and munge"
        )
    return None if os.geteuid() == 0 else "only root can start Slurm's daemons"


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    interval_seconds = 0.005
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout_seconds} seconds"
        time.sleep(interval_seconds)
        interval_seconds = min(1.5 * interval_seconds, 0.1)
    return result


def _find_free_ports():
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


class Cluster:
    def __init__(self, directory):
        self.env = {"SLURM_CONF": str(directory / "slurm.conf"), "PATH": PATH}

    def run(self, *command, check=True):
        process = subprocess.run(
            command, env=os.environ | self.env, capture_output=True, text=True, check=False
        )
        assert not check or process.returncode == 0, process.stderr
        return process.stdout

    def read_queue(self, fields="%i"):
        return self.run("squeue", "--noheader", "--array", f"--format={fields}").splitlines()

    def wait_until_idle(self):
        wait_until(lambda: not self.read_queue())

    def cancel_all_jobs(self):
        self.run("scancel", "--user=root")
        self.wait_until_idle()


@contextmanager
def start_cluster():
    with ExitStack() as stack:
        # The path must be short, since the directory contains a Unix socket.
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        for name in ("state", "spool"):
            (directory / name).mkdir()
        host = socket.gethostname().split(".")[0]
        config = CONFIG.format(
            host=host, directory=directory, ports=_find_free_ports(), max_array_size=MAX_ARRAY_SIZE
        )
        (directory / "slurm.conf").write_text(config)
        key = directory / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        cluster = Cluster(directory)

        def start_daemon(*command):
            log = stack.enter_context((directory / f"{command[0]}.out").open("w"))
            daemon = subprocess.Popen(command, env=os.environ | cluster.env, stdout=log, stderr=log)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        munge_files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start_daemon(
            "munged",
            "--foreground",
            "--force",
            *(f"--{k}={directory}/munge.{v}" for k, v in munge_files.items()),
        )
        wait_until((directory / "munge.sock").exists)
        start_daemon("slurmctld", "-D", "-c")
        start_daemon("slurmd", "-D", "-N", "n1")
        wait_until(lambda: cluster.run("sinfo", "--noheader", "--format=%T", check=False).strip() == "idle")
        yield cluster
