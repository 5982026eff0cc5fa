"""Run the notebooks, and store their outputs in them. It needs the extra `test`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from alea_py.core.jit import COMPILING


def depends_on_the_clock(output):
    text = output.get("text", "")
    return text.strip() == COMPILING or text.startswith("\r")  # a progress bar


def executed(path):
    """The notebook with fresh outputs."""
    notebook = NotebookClient(nbformat.read(path, 4), record_timing=False).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not depends_on_the_clock(output)]
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb")):
        nbformat.write(executed(path), path)
