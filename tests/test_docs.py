"""The README, the manual, the scripts and the notebooks all run."""

import doctest
import re
import runpy
from pathlib import Path

import nbformat
import pytest

import alea_py

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def named(paths):
    return pytest.mark.parametrize("path", sorted(paths), ids=lambda path: path.name)


@named(PAGES)
def test_page(path):
    text = path.read_text("utf-8")
    assert "```python" not in text, "write examples in pycon blocks, so that they run"
    assert doctest.testfile(str(path), module_relative=False, encoding="utf-8").failed == 0
    for link in re.findall(r"\]\((?!http)([^)#\s]+)\)", re.sub(r"(?s)```.*?```", "", text)):
        assert (path.parent / link).exists(), link


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    methods = [name for name in dir(alea_py.RandomVar) if not name.startswith("_")]
    assert [n for n in alea_py.__all__ + methods if not re.search(rf"[`.]{n}\b", reference)] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*bin/pytest.*$", PAGES[0].read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


# The true value of each number that a script prints with an error bar, in order. The tour's
# last five are from SciPy's quadrature.
TRUTHS = {
    "own_distribution.py": [4.5, 23.5, 3],
    "tour.py": [0.9, 4e8, 1.325009, 1.757923, 0.443649, 2.259770, 5.876859],
}


@named(ROOT / "examples" / name for name in TRUTHS)
def test_script(path, capsys):
    """Each number is within 5 standard errors: a false alarm once in 100,000 runs."""
    runpy.run_path(str(path))
    printed = re.findall(r"(\S+) ± ([\d.]+)", capsys.readouterr().out)
    for (value, stderr), truth in zip(printed, TRUTHS[path.name], strict=True):
        assert abs(float(value) - truth) < 5 * float(stderr) < 0.02 * truth + 0.01


NUMBER = re.compile(r"\d+\.?\d*(?:e[-+]\d+)?")


def shown(notebook):
    """The text of its outputs, with a word for each picture."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    data = [output.get("data") or {"text/plain": output.text} for output in outputs]
    return "\n".join("PICTURE" if "image/png" in own else own["text/plain"] for own in data)


@named((ROOT / "examples").glob("*.ipynb"))
def test_notebook(path, monkeypatch):
    """If it fails, run examples/refresh.py. The last digits may differ between processors."""
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, 4)
    executed = runpy.run_path(str(ROOT / "examples" / "refresh.py"))["executed"]
    stored, fresh = shown(notebook), shown(executed(path))
    assert NUMBER.sub("0", stored) == NUMBER.sub("0", fresh)
    old, new = (list(map(float, NUMBER.findall(text))) for text in (stored, fresh))
    assert old == pytest.approx(new, rel=1e-6)
    assert fresh.count("PICTURE") >= 2 and "Warning" not in fresh
    text = "".join(cell.source for cell in notebook.cells)
    assert "## Exercises" in text and "## Solutions" in text


def test_a_pause_does_not_split_what_a_cell_prints(tmp_path):
    code = "import time; print(1, flush=True); time.sleep(0.5); print(2)"
    path = tmp_path / "pause.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), path)
    executed = runpy.run_path(str(ROOT / "examples" / "refresh.py"))["executed"]
    assert shown(executed(path)) == "1\n2\n"


def test_the_reading_path_is_short():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    names = re.findall(r"`(\S+\.py)`", text.split("## A reading path")[1].split("\n## ")[0])
    files = [(ROOT / "alea_py" / name).read_text("utf-8") for name in names]
    assert 1000 < sum(file.count("\n") for file in files) < 3000
