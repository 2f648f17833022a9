"""A real sshd on loopback, with temporary keys."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from slurm_cluster import PATH, wait_until
from spark_cluster import find_free_port, is_listening

OTHER_USER = "nobody"

CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey {directory}/host_key
AuthorizedKeysFile {directory}/key.pub
PidFile none
StrictModes no
PermitRootLogin prohibit-password
PermitOpen 127.0.0.1:{port}
"""


def get_unavailable_reason():
    if missing := [name for name in ("ssh", "sshd", "sudo") if not shutil.which(name, path=PATH)]:
        return f"{missing[0]} is not installed; Debian has openssh-server and sudo"
    return None if os.geteuid() == 0 else "only root can start sshd and become another user"


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


class SshServer:
    def __init__(self, directory):
        self.log = directory / "sshd.log"
        self.host = {"name": "127.0.0.1", "port": find_free_port(), "user": "root"}
        self.host["key"] = str(make_key(directory / "key"))
        self.env = self.make_client_environment(make_key(directory / "host_key"), directory / "client")

    def make_client_environment(self, host_key, directory, settings=""):
        """Returns an environment whose `ssh` trusts only `host_key`, if given, and ignores ~/.ssh."""
        directory.mkdir()
        known_hosts = (
            f"[127.0.0.1]:{self.host['port']} {Path(f'{host_key}.pub').read_text()}" if host_key else ""
        )
        (directory / "known_hosts").write_text(known_hosts)
        (directory / "config").write_text(
            f"UserKnownHostsFile {directory}/known_hosts\n"
            f"IdentitiesOnly yes\nIdentityAgent none\n{settings}\n"
        )
        (directory / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {directory}/config "$@"\n')
        (directory / "ssh").chmod(0o755)
        return {"PATH": f"{directory}:{os.environ['PATH']}"}

    def config(self, files, **node):
        """Puts the clusters of `SparkCluster.config` behind this server. `node` adds to its entry."""
        for cluster in files["hadoop"]["clusters"].values():
            cluster["gateway_node"] = "edge"
        return files | {"ssh": {"nodes": {"edge": {"sudoers": ["root"], "host": dict(self.host)} | node}}}


@contextmanager
def start_server(directory):
    server = SshServer(directory)
    (directory / "sshd_config").write_text(CONFIG.format(directory=directory, port=server.host["port"]))
    Path("/run/sshd").mkdir(exist_ok=True)
    command = [shutil.which("sshd", path=PATH), "-D", "-f", directory / "sshd_config", "-E", server.log]
    with subprocess.Popen(command) as daemon:
        try:
            wait_until(lambda: is_listening(server.host["port"]) or daemon.poll() is not None)
            assert daemon.poll() is None, server.log.read_text()
            yield server
        finally:
            daemon.terminate()
