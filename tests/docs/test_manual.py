"""The manual is true: its code runs, its links lead somewhere, and its reference is current."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytfjs.cli import main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])


def blocks(page, language):
    """Those fenced as exactly this. One that needs more says so, as in ```python cluster."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
@pytest.mark.usefixtures("beside_the_examples")
def test_the_python_blocks_run_from_top_to_bottom(page):
    # In a process of their own, since they register kernels and choose backends.
    Path("page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("sh")
@pytest.mark.usefixtures("beside_the_examples")
def test_the_commands_on_the_examples_succeed(page):
    for line in re.findall(r"^pytfjs (\w+ examples/[^#\n]*)", "".join(blocks(page, "sh")), re.M):
        if ".onnx" not in line:  # tests_interop has the extra for it
            result = CliRunner().invoke(main, line, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"


def test_links_lead_to_files_that_exist():
    for page in PAGES:
        prose = re.sub(r"(`+).*?\1", "", page.read_text("utf-8"), flags=re.S)
        for target in re.findall(r"\]\((?!\w+://)([^#)]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "generate_api_reference.py"))
    is_current = script["PAGE"].read_text("utf-8") == script["reference"]()
    assert is_current, "run scripts/generate_api_reference.py"
