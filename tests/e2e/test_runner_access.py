"""The editors of a Runner can run stages, but cannot access the owner's other files or secrets."""

import datetime
import ipaddress
import json
import os
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from driver import Hivize
from fake_google import server
from fake_google.accounts import get_private_key, to_pem
from fake_google.schema import ApiError
from runners import COMPLETED, CsvRunner, GoogleRunner, make_job, make_query_stages

SECRET = "only for the owner"


@pytest.fixture
def csv_runner(tmp_path):
    """A Runner in `project/`, with a secret file outside that directory."""
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "data.csv").write_text(f"text\n{SECRET}\n")
    return CsvRunner(Hivize(tmp_path.resolve() / "project"))


def run_failing_stages(runner, *stages):
    """Runs each stage as a job that must not succeed, and returns the messages."""
    runner.set_jobs(*(make_job(f"j{number}", stage) for number, stage in enumerate(stages)))
    events = [json.loads(line) for line in runner.run("--json", status=1).stdout.splitlines()]
    errors = {event["job"]: event["error"] for event in events if event["event"] in ("failed", "invalid")}
    assert len(errors) == len(stages), events
    assert not any(SECRET in str(runner.read_tab(tab)) for tab in runner.list_tabs() if tab != "link")
    return [errors[f"j{number}"] for number in range(len(stages))]


def make_external_table_script(name, directory):
    table = f"create external table d.{name} (line string) stored as parquet location '{directory}'"
    return f"create database if not exists d; {table}"


def make_read_script(directory):
    return f"{make_external_table_script('t', directory)}; select * from d.t"


def test_local_paths_stay_inside_the_parent_and_the_file_roots(csv_runner, tmp_path):
    outside = tmp_path / "outside"
    (csv_runner.hivize.directory / "symlink").symlink_to(outside)
    (csv_runner.directory / "link.csv").symlink_to(outside / "data.csv")
    sources = [f"file://{outside}/data.csv", "file://../outside/data.csv", "file://symlink/data.csv"]
    sources += ["link", "symlink/data"]
    for message in run_failing_stages(
        csv_runner, *(f'gsheet.write source:"{path}", target:"out"' for path in sources)
    ):
        assert "outside" in message
    csv_runner.write_tab("in", [["a"], ["x"]])
    targets = ["link", "symlink/data", "../data", "runner/../../outside/data"]
    run_failing_stages(csv_runner, *(f'gsheet.write source:"in", target:"{path}"' for path in targets))
    assert os.listdir(outside) == ["data.csv"] and SECRET in (outside / "data.csv").read_text()

    csv_runner.configure(jobtracker={"file_roots": [str(outside)]})
    csv_runner.set_jobs(make_job("j", f'gsheet.write source:"{sources[0]}", target:"out"'))
    csv_runner.run()
    csv_runner.assert_tab_equals("out", [["text"], [SECRET]])


def test_embedded_sql_accesses_no_other_files_and_loads_no_extensions(csv_runner, tmp_path):
    outside = tmp_path / "table"
    csv_runner.hivize.save({"line": [SECRET]}, outside / "data.parquet")
    read_script = make_read_script(outside)
    write_scripts = [
        f"{make_external_table_script('u', outside)}; insert overwrite table d.u select 'new'",
        f"create table made location '{outside}/made' as select 1 as n",
        f"copy (select 1) to '{outside}/new.csv'",
        f"load '{outside}/data.parquet'",
        f"set enable_external_access=true; select * from read_text('{outside}/data.parquet')",
    ]
    messages = run_failing_stages(
        csv_runner, *(f"hive.run hql:{json.dumps(script)}" for script in [read_script, *write_scripts])
    )
    assert "file_roots" in messages[0]

    csv_runner.configure(jobtracker={"file_roots": [str(outside)]})
    run_failing_stages(csv_runner, *(f"hive.run hql:{json.dumps(script)}" for script in write_scripts))
    assert os.listdir(outside) == ["data.parquet"]
    csv_runner.set_jobs(make_job("j", *make_query_stages(read_script, "out")))
    csv_runner.run()
    csv_runner.assert_tab_equals("out", [["line"], [SECRET]])


def test_table_location_cannot_be_hidden_or_the_state_directory(csv_runner, tmp_path):
    root = tmp_path / "root"
    for name in (".private", "state"):
        csv_runner.hivize.save({"line": [SECRET]}, root / name / "data.parquet")
    (root / "symlink").symlink_to(root / ".private")
    csv_runner.configure(jobtracker={"file_roots": [str(root)], "state_folder": str(root / "state")})
    scripts = [make_read_script(root / name) for name in (".private", "symlink", "state")]
    for message in run_failing_stages(
        csv_runner, *(f"hive.run hql:{json.dumps(script)}" for script in scripts)
    ):
        assert "may not read" in message


def test_users_and_shell_escapes_are_rejected_before_any_client_starts(csv_runner):
    client = csv_runner.hivize.directory / "client"
    client.write_text('#!/bin/sh\ntouch "$0.started"\n')
    client.chmod(0o755)
    clusters = {"local": {"warehouse": "warehouse"}, "far": {"exec_path": str(client)}}
    csv_runner.configure(hive={"clusters": clusters})
    csv_runner.write_tab("shell.hql", [["select 1;"], ["!true;"]])
    stages = {
        'hive.run hql:"select 1", user:somebody': "embedded cluster",
        'hive.run hql:"select 1", cluster:far, user:somebody': "sudoers",
        'hive.run hql:"select 1", cluster:far, user:root': "root",
        'hive.run hql:"!true", cluster:far': "can run programs",
        'hive.run hql:"add jar a.jar", cluster:far': "ADD JAR",
        'hive.run source:"shell.hql", cluster:far': "can run programs",
    }
    for expected, message in zip(stages.values(), run_failing_stages(csv_runner, *stages), strict=True):
        assert expected in message
    assert not client.with_suffix(".started").exists()


def test_no_stage_replaces_the_jobs_tab(runner):
    runner.write_tab("in", [["a"], ["x"]])
    workbook = getattr(runner.name, "name", runner.name)
    targets = ["jobs", "JOBS", "jobs.csv", f"gsheet://{workbook}/Jobs"]
    for message in run_failing_stages(
        runner, *(f'gsheet.write source:"in", target:"{tab}"' for tab in targets)
    ):
        assert "jobs tab" in message


def test_text_stays_text_through_tabs_tables_and_parameters(runner):
    texts = ["=1+1", "+1", "@a", "-a", "'=1", "#REF!", "'plain", "-5", "'); drop table d.t; --", "$(id) `id`"]
    name = '=it\'s; "odd"'
    union = " union all ".join(f"select {number} as n, '@p{number}' as `=t`" for number in range(len(texts)))
    params = json.dumps({f"p{number}": text for number, text in enumerate(texts)})
    runner.set_jobs(
        make_job(
            name,
            f"hive.run hql:{json.dumps(union)}, params:{params}",
            "gsheet.write source:stage1, target:first",
            "hive.write source:first, target:d/t",
            "hive.run hql:'select hex(`=t`) as bytes from d.t order by n'",
            "gsheet.write source:stage4, target:second",
        )
    )
    runner.run()
    assert runner.read_status(name) == COMPLETED
    runner.assert_tab_equals("second", [["bytes"]] + [[text.encode().hex().upper()] for text in texts])
    cells = sorted(row[1] for row in runner.read_tab("first"))
    if isinstance(runner, CsvRunner):
        assert cells == sorted(["'" + text for text in ["=t", *texts[:6]]] + texts[6:])
    else:
        assert cells == sorted(["=t", *texts])


@pytest.mark.parametrize("account", ["service_account", "user"])
def test_secrets_appear_in_no_output_cell_or_file(hivize, google, account):
    def echo_headers(request):
        """Echoes the request headers in the error, as a proxy might."""
        return ApiError(400, f"{request.headers}") if "'in'" in str(request.query) else None

    runner = GoogleRunner(hivize, google)
    key = hivize.directory / "exports" / "credentials.json"
    key.parent.mkdir()
    (hivize.directory / key.name).unlink()
    runner.configure(
        gsheet=google.write_settings(key.parent, getattr(google.accounts, account)),
        jobtracker={"file_roots": [str(key.parent)]},
    )
    runner.write_tab("in", [["a"], ["x"]])
    google.before = echo_headers
    messages = run_failing_stages(
        runner,
        'gsheet.write source:"in", target:"out", save_logs:true, retries:1',
        f'hive.run source:"file://{key}"',
        f'gsheet.write source:"file://{key}", target:"out"',
        f"hive.run hql:{json.dumps(make_read_script(key.parent))}",
    )
    assert "Bearer ***" in messages[0]
    files = [path.read_bytes() for path in hivize.directory.rglob("*") if path.is_file() and path != key]
    everything = str([messages, files, [runner.read_tab(tab) for tab in runner.list_tabs()]])
    everything += str([(request.path, request.query) for request in google.requests])
    assert not any(secret in everything for secret in google.accounts.secrets)


def test_tls_is_verified(hivize):
    key, now = get_private_key(), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=fake-google")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    file = hivize.directory / "server.pem"
    file.write_text(certificate.public_bytes(serialization.Encoding.PEM).decode() + to_pem(key))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with server.run_server(tls) as google:
        runner = GoogleRunner(hivize, google)
        runner.set_jobs(make_job("j", "hive.run hql:'select 1'"))
        assert "certificate" in runner.run("--check", status=1).stderr and not google.requests
        assert list(runner.check_jobs(env={"SSL_CERT_FILE": file})) == ["j"]


@pytest.mark.parametrize("workbook", [".hidden", "config"])
def test_hidden_and_configuration_directories_are_not_workbooks(hivize, workbook):
    runner = CsvRunner(hivize)
    CsvRunner(hivize, workbook).write_tab("keys", [["key"], ["secret"]])
    runner.configure(gsheet={"max_cells": 100})
    assert "may not read" in runner.run_failing_job(
        f'gsheet.write source:"gsheet://{workbook}/keys", target:out'
    )
