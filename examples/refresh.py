"""Run the notebooks, and store their outputs in them. It needs the extra `test`."""

import sys
from itertools import filterfalse
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from alea_py.core.jit import COMPILING


def depends_on_the_clock(output):
    text = output.get("text", "")
    return text.strip() == COMPILING or text.startswith("\r")  # a progress bar


def joined(outputs):
    """A slow step splits what a cell prints. nbclient's own joining would keep progress bars."""
    kept = []
    for output in outputs:
        if kept and output.output_type == "stream" and kept[-1].get("name") == output.name:
            kept[-1].text += output.text
        else:
            kept.append(output)
    return kept


def executed(path):
    """The notebook with fresh outputs."""
    notebook = NotebookClient(nbformat.read(path, 4), record_timing=False).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = joined(filterfalse(depends_on_the_clock, cell.outputs))
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb")):
        nbformat.write(executed(path), path)
