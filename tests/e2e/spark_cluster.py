"""Real Spark with a Hive metastore, its Thrift server, beeline and `hadoop fs`, all on loopback.

HDFS is the local file system, so tests put their HDFS files in their own directory.
"""

import fcntl
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

from slurm_cluster import wait_until

# ./dev sets these for the extended tier.
JAVA_HOME = Path(os.environ.get("JAVA_HOME", ""))
JARS = Path(os.environ.get("SPARK_HOME", "")) / "jars"

OPENED = "lang lang.invoke lang.reflect io net nio util util.concurrent util.concurrent.atomic"
MEMORY_OPTIONS = ["-XX:+UseSerialGC", "-Xms512m", "-Xmx1g", "-XX:+UseTransparentHugePages"]
JAVA_OPTIONS = [
    *MEMORY_OPTIONS,
    *["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xlog:disable"],
    *["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"],
    *["-Duser.timezone=UTC", "-Djava.net.preferIPv4Stack=true", "-Dderby.system.durability=test"],
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in OPENED.split()),
    *(f"--add-opens=java.base/sun.{package}=ALL-UNNAMED" for package in ["nio.ch", "util.calendar"]),
]
SPARK_SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.artifact.isolation.enabled": "false",
    "hive.metastore.schema.verification": "false",
    "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
    "spark.hadoop.hive.server2.enable.doAs": "false",
}
LOGGING = """\
rootLogger.level = error
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{yy/MM/dd HH:mm:ss} %p %c{1}: %m%n
"""
SUBMIT = "org.apache.spark.deploy.SparkSubmit --class org.apache.spark.sql.hive.thriftserver"
# Each program's class archive, and what its own launcher would start.
PROGRAMS = {
    "spark-sql": ("spark", f"{SUBMIT}.SparkSQLCLIDriver spark-internal"),
    "thrift-server": ("spark", f"{SUBMIT}.HiveThriftServer2 spark-internal"),
    "beeline": ("spark", "org.apache.hive.beeline.BeeLine"),
    # Hive's own client. Spark's jars are enough for its definitions and listings, but not for its queries.
    "hive": ("spark", "org.apache.hadoop.hive.cli.CliDriver --hiveconf hive.async.log.enabled=false"),
    "hadoop": ("hadoop", "org.apache.hadoop.fs.FsShell"),
}
WARM_UP = """
    CREATE DATABASE d; SHOW DATABASES; SHOW TABLES IN d;
    CREATE TABLE d.a STORED AS PARQUET AS SELECT 1 AS n, 'x' AS k, date '2020-01-01' AS day ORDER BY n;
    CREATE TABLE d.b (n int) PARTITIONED BY (k string) STORED AS PARQUET;
    INSERT OVERWRITE TABLE d.b PARTITION (k) SELECT n, k FROM d.a;
    CREATE TABLE d.c (line string) STORED AS TEXTFILE; INSERT INTO d.c SELECT k FROM d.a;
    ALTER TABLE d.b RENAME TO d.e; DESCRIBE FORMATTED d.e; SHOW PARTITIONS d.e;
    SELECT k, count(*) FROM d.e JOIN d.c ON k = line GROUP BY k ORDER BY k; DROP DATABASE d CASCADE
"""
# Cached between runs: archives of loaded classes, and a metastore with its tables.
PREPARED = JARS.parent / f"hivize-{zlib.crc32(WARM_UP.encode())}"


def build_class_path(jars, archive):
    for_hadoop = ["hadoop-client-*", "commons-logging-*", "*slf4j*", "log4j-*"]
    patterns = for_hadoop if archive == "hadoop" else ["*.jar"]
    return ":".join(sorted({str(jar) for pattern in patterns for jar in jars.glob(pattern)}))


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class SparkCluster:
    """One warehouse and metastore in `directory`, and the programs that reach it, in `directory/bin`."""

    def __init__(self, directory, java_home=JAVA_HOME, jars=JARS, prepared=PREPARED, is_first=False):
        self.directory = directory
        self.warehouse = directory / "warehouse"
        self.exec_path = directory / "bin" / "spark-sql"
        self.exec_args = []
        for name in ("bin", "conf", "tmp"):
            (directory / name).mkdir(parents=True)
        (directory / "conf" / "core-site.xml").write_text("<configuration/>")
        (directory / "conf" / "log4j2.properties").write_text(LOGGING)
        settings = SPARK_SETTINGS | {
            "spark.sql.warehouse.dir": self.warehouse,
            "hive.metastore.warehouse.dir": self.warehouse,
            "hive.exec.scratchdir": directory / "tmp" / "hive",
            "java.io.tmpdir": directory / "tmp",
            "derby.system.home": directory,
        }
        for program, (archive, main) in PROGRAMS.items():
            classes = "-XX:DumpLoadedClassList={}.list" if is_first else "-XX:SharedArchiveFile={}.jsa"
            java = [java_home / "bin" / "java", *JAVA_OPTIONS, classes.format(prepared / archive)]
            java += [f"-D{name}={value}" for name, value in settings.items()]
            options = directory / "conf" / f"{program}.options"
            options.write_text(f'-cp "{build_class_path(jars, archive)}:{directory}/conf"')
            java.append(f"@{options}")
            # A Derby metastore admits one process at a time.
            lock = "exec 9<.; flock 9" if program in ("spark-sql", "hive") else ""
            script = directory / "bin" / program
            script.write_text(
                f"#!/bin/sh\ncd {shlex.quote(str(directory))}\necho {program} >>starts\n{lock}\n"
                + ("shift\n" if program == "hadoop" else "")
                + f'SPARK_LOCAL_IP=127.0.0.1 exec {shlex.join(map(str, java))} {main} "$@"\n'
            )
            script.chmod(0o755)
        if not is_first:
            shutil.copytree(PREPARED / "metastore_db", directory / "metastore_db")

    def config(self, name="spark", **cluster):
        """The content of each configuration file, by its name. `cluster` adds to the entry in hive.yml."""
        hive = {"exec_path": str(self.exec_path), "exec_args": self.exec_args, "output_db": "mobilize"}
        return {
            "hive": {"clusters": {name: hive | cluster}},
            "hadoop": {"clusters": {name: {"exec_path": str(self.directory / "bin" / "hadoop")}}},
        }

    def sql(self, script):
        """Runs a script with the client alone."""
        done = subprocess.run([self.exec_path, *self.exec_args, "-e", script], capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")

    def starts(self, program):
        """How often the program has been started."""
        log = self.directory / "starts"
        return log.read_text().split().count(program) if log.exists() else 0

    @contextmanager
    def start_thrift_server(self):
        """Starts the Thrift server, and makes beeline the client."""
        port = find_free_port()
        command = [self.directory / "bin" / "thrift-server", "--hiveconf", f"hive.server2.thrift.port={port}"]
        log = self.directory / "server.log"
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                wait_until(lambda: is_listening(port) or server.poll() is not None, timeout_seconds=600)
                assert server.poll() is None, log.read_text()
                self.exec_path = self.directory / "bin" / "beeline"
                self.exec_args = ["-u", f"jdbc:hive2://127.0.0.1:{port}", "-n", getpass.getuser()]
                yield self
            finally:
                server.kill()


@contextmanager
def owned_by(user):
    """Yields a cluster outside the home directory, so that `user` can access its programs and files."""
    with tempfile.TemporaryDirectory(prefix="spark-") as name:
        directory = Path(name)
        directory.chmod(0o755)
        copies = [directory / part for part in ("jvm", "jars", "prepared")]
        for original, copy in zip([JAVA_HOME, JARS, PREPARED], copies, strict=True):
            # The class archives hold only while the jars keep their times.
            subprocess.run(["cp", "--archive", "--dereference", "--reflink=auto", original, copy], check=True)
        cluster = SparkCluster(directory / "cluster", *copies)
        subprocess.run(["chown", "-R", user, cluster.directory], check=True)
        yield cluster


def prepare():
    """Fills PREPARED, once for all workers and runs."""
    PREPARED.mkdir(parents=True, exist_ok=True)
    with (PREPARED / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (PREPARED / "metastore_db").exists():
            return
        shutil.rmtree(PREPARED / "first", ignore_errors=True)
        first = SparkCluster(PREPARED / "first", is_first=True)
        first.sql(WARM_UP)
        subprocess.run([first.directory / "bin" / "hadoop", "fs", "-cp", "starts", "copy"], check=True)
        for archive in ("spark", "hadoop"):
            files = [f"-XX:SharedClassListFile={archive}.list", f"-XX:SharedArchiveFile={archive}.jsa"]
            dump = [
                JAVA_HOME / "bin" / "java",
                *MEMORY_OPTIONS,
                "-Xshare:dump",
                *files,
                "-cp",
                build_class_path(JARS, archive),
            ]
            subprocess.run(dump, cwd=PREPARED, capture_output=True, check=True)
        # The default database remembers its directory. Each copy of the metastore creates it anew.
        delete_databases = "CONNECT 'jdbc:derby:metastore_db'; DELETE FROM DBS;"
        ij = [JAVA_HOME / "bin" / "java", "-cp", JARS / "*", "org.apache.derby.tools.ij"]
        done = subprocess.run(
            ij, cwd=first.directory, input=delete_databases, capture_output=True, text=True, check=True
        )
        assert "1 row" in done.stdout, done.stdout
        os.rename(first.directory / "metastore_db", PREPARED / "metastore_db")
        shutil.rmtree(first.directory)
