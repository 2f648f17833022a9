"""The fixtures that all tests share."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

pytest.register_assert_rewrite("compare", "disk", "driver", "faults", "manual", "runners")

import slurm_cluster  # noqa: E402
import spark_cluster  # noqa: E402
import ssh_server  # noqa: E402
from driver import Hivize  # noqa: E402
from fake_google import server  # noqa: E402
from faults import Faults, compile_shim  # noqa: E402
from runners import CsvRunner, GoogleRunner  # noqa: E402
from samples import make_large_table  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def block_google_access(tmp_path_factory):
    """No test finds the developer's credentials, and HTTPS goes to a closed loopback port."""
    with socket.socket() as closed_port, pytest.MonkeyPatch.context() as patch:
        closed_port.bind(("127.0.0.1", 0))
        for name in ["GOOGLE_APPLICATION_CREDENTIALS", "HIVIZE_CONFIG", "HIVIZE_ENV"]:
            patch.delenv(name, raising=False)
        patch.setenv("CLOUDSDK_CONFIG", str(tmp_path_factory.mktemp("gcloud")))
        patch.setenv("https_proxy", f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture
def google():
    """A fake server for the Google APIs."""
    with server.run_server() as fake_google:
        yield fake_google


@pytest.fixture(params=["csv", "google"])
def runner(request, hivize):
    """Runs the test once with each kind of workbook."""
    if request.param == "csv":
        return CsvRunner(hivize)
    return GoogleRunner(hivize, request.getfixturevalue("google"))


@pytest.fixture
def hivize(tmp_path):
    return Hivize(tmp_path.resolve())


@pytest.fixture
def hive(hivize):
    """Where `hivize` writes. It does not exist yet."""
    return hivize.hive


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession  # The quick tier does not install it.

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture(scope="session")
def spark_sql(tmp_path_factory):
    """A `SparkCluster` that hivize reaches with spark-sql. The tests of a worker share it."""
    spark_cluster.prepare()
    return spark_cluster.SparkCluster(tmp_path_factory.mktemp("spark-sql"))


@pytest.fixture(scope="session")
def beeline(tmp_path_factory):
    """Another, which it reaches with beeline through the Thrift server."""
    spark_cluster.prepare()
    with spark_cluster.SparkCluster(tmp_path_factory.mktemp("beeline")).start_thrift_server() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def running_cluster():
    if reason := slurm_cluster.get_unavailable_reason():
        (pytest.fail if os.environ.get("HIVIZE_REQUIRE_SLURM") else pytest.skip)(reason)
    with slurm_cluster.start_cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(running_cluster):
    yield running_cluster
    running_cluster.cancel_all_jobs()


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    """An `SshServer`. Run hivize with its `env`."""
    if reason := ssh_server.get_unavailable_reason():
        (pytest.fail if os.environ.get("HIVIZE_REQUIRE_SSHD") else pytest.skip)(reason)
    with ssh_server.start_server(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(params=["pyarrow", "polars", "duckdb", "spark"])
def read(request):
    """Runs the test once with each independent reader. `read(hive)` is an Arrow table, keys included."""
    readers = {
        "pyarrow": lambda hive: ds.dataset(hive, partitioning="hive").to_table(),
        "polars": lambda hive: pl.read_parquet(hive).to_arrow(compat_level=pl.CompatLevel.oldest()),
        "duckdb": lambda hive: pa.table(duckdb.read_parquet(f"{hive}/**/*.parquet", hive_partitioning=True)),
        "spark": lambda hive: request.getfixturevalue("spark").read.parquet(str(hive)).toArrow(),
    }
    return readers[request.param]


@pytest.fixture(scope="session")
def large_input(tmp_path_factory):
    """A Parquet file of `samples.make_large_table`, which cannot be held in 256M."""
    path = tmp_path_factory.mktemp("large") / "large.parquet"
    pq.write_table(make_large_table(), path)
    return path


@pytest.fixture(scope="session")
def fault_shim(tmp_path_factory):
    return compile_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture
def faults(fault_shim, hivize):
    return Faults(fault_shim, hivize)


@pytest.fixture(scope="session")
def installed(tmp_path_factory, repository):
    """A prefix that `./dev install` has filled."""
    prefix = tmp_path_factory.mktemp("installed") / "my prefix"
    unlisted = {"CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false"}
    # The lock serializes the workers, since they share the build directory.
    command = ["flock", repository / "dev", repository / "dev", "install", prefix]
    subprocess.run(command, env=os.environ | unlisted, check=True)
    yield prefix
    shutil.rmtree(prefix)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parents[2]
