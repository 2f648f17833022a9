"""The benchmark runs, and its checker tells right from wrong."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import churn, inventory, peers
from bench.check import Checker
from bench.programs import hivize_binary
from bench.workloads import WORKLOADS
from disk import list_files, read_file

DAMAGE = {
    "out of order": lambda rows: rows.sort_by([("path", "descending")]),
    "with other rows": lambda rows: pa.concat_tables([rows.slice(0, 1), rows]),
    "with other columns": lambda rows: rows.drop_columns("uid"),
}


@pytest.fixture
def job(tmp_path):
    """A small one, already done by a peer."""
    job = replace(WORKLOADS["shuffled"], rows=3000).prepare(tmp_path, seed=1)
    peers.polars_parts(job)
    assert Checker(job).find_error() is None
    return job


def test_shuffling_keeps_the_same_unique_rows():
    clustered, shuffled = (pa.concat_tables(inventory.batches(5001, 1, shuffled=s)) for s in (False, True))
    assert len(clustered["path"].unique()) == 5001
    assert shuffled != clustered and shuffled.sort_by("path") == clustered.sort_by("path")


@pytest.mark.parametrize("error", DAMAGE)
def test_the_checker_finds_a_wrong_partition(job, error):
    largest = max(list_files(Path(job.hive)), key=lambda file: file.stat().st_size)
    pq.write_table(DAMAGE[error](read_file(largest)), largest)
    assert error in Checker(job).find_error()


def test_the_checker_finds_a_missing_partition(job):
    list_files(Path(job.hive))[0].unlink()
    assert "missing" in Checker(job).find_error()


@pytest.mark.parametrize("workloads", [["clustered", "scale"], ["log", "log-gzip"], ["csv", "wide"]])
@pytest.mark.extended
def test_the_benchmark_finds_our_output_correct(tmp_path, repository, workloads):
    options = ["--rows", "5000", "--repeat", "1", "--dir", tmp_path, "--programs", "hivize", "polars-sink"]
    command = [sys.executable, "-m", "bench", *workloads, *options]
    report = subprocess.run(command, cwd=repository, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert report.count("| yes") == 4


def test_churn_and_its_peers_agree(tmp_path):
    hive = churn.prepare("churn-one-leaf", tmp_path, 3000, seed=1)
    answers = [peer(hive) for peer in churn.PEERS.values()]
    assert all(answer == answers[0] for answer in answers)
    assert all(max(figures) > 0 for figures in zip(*answers[0].values(), strict=True))
    assert churn.compare(["hivize"], hive, repeat=1)["hivize"].error is None


@pytest.mark.extended
def test_the_benchmark_of_tables_finds_the_same_answers_as_its_peers(tmp_path, repository):
    options = ["--rows", "2000", "--repeat", "1", "--dir", tmp_path, "--programs", "hivize"]
    command = [sys.executable, "-m", "bench", "tables", *options]
    report = subprocess.run(command, cwd=repository, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert report.count("| Large") == 3


def test_the_benchmark_times_a_baseline_binary(tmp_path, repository):
    baseline = tmp_path / "baseline"
    baseline.write_text(f'#!/bin/sh\necho run >>"$0.log"\nexec "{hivize_binary()}" "$@"\n')
    baseline.chmod(0o755)
    options = ["--repeat", "2", "--dir", tmp_path, "--baseline", baseline, "--programs", "hivize"]
    command = [sys.executable, "-m", "bench", "tiny", *options]
    report = subprocess.run(command, cwd=repository, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert report.count("| yes") == 2 and "| baseline" in report
    assert (tmp_path / "baseline.log").read_text() == "run\nrun\n"
