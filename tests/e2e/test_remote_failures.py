"""Failure and termination of a remote cluster's commands, locally and over ssh, with a fake client."""

import os
import pty
import re
import signal
import sys
from pathlib import Path

import pytest

import fake_client
from driver import wait_for_exit
from project import Project
from slurm_cluster import wait_until
from ssh_server import make_key


class FakeProject(Project):
    def __init__(self, hivize, sshd):
        super().__init__(hivize)
        self.sshd = sshd
        self.env = sshd.env if sshd else {}
        self.configure_cluster()

    def configure_cluster(self, *exec_args, exec_path=sys.executable, prepends=(), **node):
        cluster = {"exec_path": exec_path, "exec_args": [fake_client.__file__, *exec_args]}
        files = {
            "hive": {"prepends": list(prepends), "clusters": {"far": cluster}},
            "hadoop": {"clusters": {"far": {"exec_path": str(self.directory / "hadoop")}}},
        }
        self.configure(**self.sshd.config(files, **node) if self.sshd else files)

    def run_failing_stage(self, stage, **options):
        return self.hivize.run("stage", stage, status=1, **{"env": self.env} | options).stderr

    def start_hanging_stage(self, options=""):
        """Returns the hivize process, the pids of the client and its child, and the client's directory."""
        pid_file = self.directory / "hanging"
        process = self.hivize.start("stage", f"hive.run hql:\"HANG '{pid_file}'\"{options}", env=self.env)
        wait_until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
        *pids, directory = pid_file.read_text().split()
        return process, pids, Path(directory)


@pytest.fixture(params=["local", "ssh"])
def project(request, hivize):
    return FakeProject(hivize, request.getfixturevalue("sshd") if request.param == "ssh" else None)


@pytest.fixture
def ssh_project(hivize, sshd):
    return FakeProject(hivize, sshd)


def is_any_running(pids):
    def is_running(process_id):
        try:
            return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except FileNotFoundError, ProcessLookupError:
            return False

    return any(map(is_running, pids))


def test_failure_shows_the_client_error_without_log_noise_or_secrets(project):
    project.configure_cluster(
        "--password", "hunter2", "x;trustStorePassword=s3cret;ssl=true", prepends=["a.secret.key=k3y"]
    )

    message = project.run_failing_stage("hive.run hql:FAIL, save_logs:true")

    log = Path(message.split()[-1]).read_text()
    assert (
        "far: Error: cannot connect with ['--password', '***', 'x;trustStorePassword=***;ssl=true'" in message
    )
    assert "noise" not in message and "Frame" not in message
    assert "SET a.secret.key=***;" in log and "FAIL;" in log and "Frame.java" in log
    assert not any(secret in message + log for secret in ("hunter2", "s3cret", "k3y"))


def test_error_names_a_missing_client(project):
    project.configure_cluster(exec_path="/nowhere/hive")
    assert "/nowhere/hive: not found" in project.run_failing_stage("hive.run hql:'use a'")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_signal_stops_the_client_and_its_children_and_leaves_no_files(project, signal_number):
    process, pids, directory = project.start_hanging_stage()
    assert directory.stat().st_mode & 0o077 == 0

    process.send_signal(signal_number)

    if signal_number == signal.SIGINT:
        assert "interrupted" in wait_for_exit(process, status=1).stderr
        assert not is_any_running(pids) and not directory.exists()
    else:
        wait_for_exit(process, status=-signal_number)
        wait_until(lambda: not is_any_running(pids) and not directory.exists())


def test_timeout_stops_a_client_that_ignores_sigterm(ssh_project):
    ssh_project.configure_cluster("--ignore-sigterm")
    process, pids, directory = ssh_project.start_hanging_stage(", timeout:12")

    assert "timeout of 12 s" in wait_for_exit(process, status=1).stderr
    assert not is_any_running(pids) and not directory.exists()


def test_client_has_no_terminal_for_a_password_prompt(project):
    master_fd, terminal_fd = pty.openpty()
    message = project.run_failing_stage(
        "hive.run hql:PROMPT", preexec_fn=lambda: acquire_controlling_terminal(os.ttyname(terminal_fd))
    )
    os.close(master_fd)
    os.close(terminal_fd)
    assert "No such device or address: '/dev/tty'" in message


def acquire_controlling_terminal(name):
    os.setsid()
    os.open(name, os.O_RDWR)


def test_scratch_table_is_dropped_by_a_second_client_after_the_first_fails(project):
    record = project.directory / "statements"
    project.configure_cluster("--record", str(record))

    project.run_failing_stage("hive.run hql:'select FAIL'")

    [(first_pid, table)] = re.findall(r"(\d+) CREATE TABLE (\S+hivize_tmp_[0-9a-f]{16}`)", record.read_text())
    [(second_pid, dropped)] = re.findall(r"(\d+) DROP TABLE IF EXISTS (\S+) PURGE", record.read_text())
    assert dropped == table and second_pid != first_pid


def test_local_file_is_copied_to_hdfs_and_back(project):
    stored = project.directory / "stored"
    script = f"#!/bin/sh\ncase $2 in\n  -put) cat >{stored} ;;\n  -cat) cat {stored} ;;\nesac\n"
    project.save("hadoop", script).chmod(0o755)
    rows = [["n", "text"], *([str(n), "é" * 20] for n in range(5000))]
    project.save("in.csv", "".join(f"{n},{text}\n" for n, text in rows))
    (project.directory / "book").mkdir()

    upload, _ = project.stage(
        'hdfs.write source:"file://in.csv", target:"hdfs://a.tsv"',
        'gsheet.write source:"hdfs://a.tsv", target:book/out',
        env=project.env,
    )

    assert upload["rows"] == 5000
    assert stored.read_text() == "".join(f"{n}\t{text}\n" for n, text in rows)
    assert project.tab("book/out") == rows


def test_file_is_not_replaced_by_truncated_input(project):
    project.save(
        "hadoop",
        "#!/bin/sh\n"
        "case $2 in\n"
        "  -cat) echo part; echo 'cat: block lost' >&2; exit 1 ;;\n"
        f"  -put) cat >/dev/null && touch {project.directory}/replaced ;;\n"
        "esac\n",
    ).chmod(0o755)

    assert "block lost" in project.run_failing_stage(
        'hdfs.write source:"hdfs://a.tsv", target:"hdfs://b.tsv"'
    )
    assert not (project.directory / "replaced").exists()


@pytest.mark.parametrize("is_known", [False, True], ids=["unknown", "changed"])
def test_host_keys_are_verified_regardless_of_ssh_config(ssh_project, is_known):
    another_key = make_key(ssh_project.directory / "another") if is_known else None
    insecure_settings = "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes"
    env = ssh_project.sshd.make_client_environment(
        another_key, ssh_project.directory / "client", insecure_settings
    )

    assert "Host key verification failed" in ssh_project.run_failing_stage("hive.run hql:'use a'", env=env)


def test_rejected_key_fails_without_a_password_prompt(ssh_project):
    ssh_project.configure_cluster(
        host=ssh_project.sshd.host | {"key": str(make_key(ssh_project.directory / "unauthorized_key"))}
    )
    assert "Permission denied" in ssh_project.run_failing_stage("hive.run hql:'use a'")


def test_jump_host_uses_its_own_key(ssh_project):
    def count_logins():
        return ssh_project.sshd.log.read_text().count("Accepted publickey")

    before = count_logins()
    ssh_project.configure_cluster(gateway=dict(ssh_project.sshd.host))
    ssh_project.stage("hive.run hql:'use a'", env=ssh_project.env)
    assert count_logins() == before + 2

    ssh_project.configure_cluster(
        gateway=ssh_project.sshd.host | {"key": str(make_key(ssh_project.directory / "unauthorized_key"))}
    )
    assert "Permission denied" in ssh_project.run_failing_stage("hive.run hql:'use a'")
