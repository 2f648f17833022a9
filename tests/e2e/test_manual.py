"""The examples of the manual, and those of each released version, work as they are written.

A page's `sh` blocks run in order, in one shell that stops at the first failure. A block that needs more than
examples/ and Slurm is fenced as `bash`.
"""

import re
import shlex
from pathlib import Path

import pytest

from bench.programs import hivize_binary
from manual import REPOSITORY, extract_code_blocks, run_script

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def make_parameter(script, name):
    needs_service = re.search("--batch|cmake", script)
    return pytest.param(script, id=name, marks=[pytest.mark.extended] if needs_service else [])


CURRENT_EXAMPLES = {page.stem: "".join(extract_code_blocks(page)) for page in PAGES}
RELEASED_EXAMPLES = {
    f"{path.parent.name}-{path.stem}": path.read_text()
    for path in sorted(REPOSITORY.glob("tests/stored/*-examples/*.sh"))
}


@pytest.mark.parametrize(
    "script",
    [
        make_parameter(script, name)
        for name, script in (CURRENT_EXAMPLES | RELEASED_EXAMPLES).items()
        if script
    ],
)
def test_the_examples_run(script, tmp_path, request):
    env = request.getfixturevalue("slurm").env if "--batch" in script else {}
    commands = (
        request.getfixturevalue("installed") / "bin" if "cmake" in script else Path(hivize_binary()).parent
    )
    run_script(script, tmp_path, commands, env)


def test_the_tutorial_prints_the_output_that_it_shows(tmp_path):
    tutorial = REPOSITORY / "docs/tutorial.md"
    _, output = run_script(CURRENT_EXAMPLES["tutorial"], tmp_path, Path(hivize_binary()).parent)
    expected_outputs = extract_code_blocks(tutorial, "text")
    assert expected_outputs
    for expected in expected_outputs:
        assert re.search(re.escape(expected).replace(re.escape("..."), ".*"), output), expected


def test_the_first_command_of_the_readme_writes_what_it_says(tmp_path):
    readme = REPOSITORY / "README.md"
    run, test = extract_code_blocks(readme, "bash")[0].splitlines()
    assert test == "./dev test"
    directory, _ = run_script(run.replace("./dev", shlex.quote(str(REPOSITORY / "dev"))), tmp_path, tmp_path)
    assert (directory / re.search(r"`(\S+\.parquet)`", readme.read_text())[1]).is_file()


def test_the_readme_lists_every_page():
    rows = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", PAGES[0].read_text(), re.MULTILINE)
    assert sorted(REPOSITORY / row for row in rows) == PAGES[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_link_targets_exist(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], file
