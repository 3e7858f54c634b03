"""The %%dmprof cell magic."""
from __future__ import annotations

import ast
import atexit
import html
import os
import shutil
from typing import Any

from . import _library
from ._meter import Meter, StackFrame, format_lines, format_place, format_size
from ._recording import record


def _show_flame_graph(shell: Any, folder: object) -> None:
    graph = _library.run("export", "svg", "--process", os.getpid(), "--where", "kind=heap", folder)
    # A frame of its own lets the graph's script run, and keeps it away from the notebook.
    frame = (f'<iframe sandbox="allow-scripts allow-modals" title="Flame graph" width="100%" '
             f'height="400" style="border: 0" srcdoc="{html.escape(graph)}"></iframe>')
    shell.display_pub.publish({"text/html": frame, "text/plain": f"dmprof export svg {folder}"})


def register(shell: Any) -> None:
    def dmprof(line: str, cell: str) -> object:
        """Runs a cell, and shows what it held and dmprof's findings. Usage: %%dmprof [FOLDER]

        The run is kept in FOLDER, and otherwise until IPython ends.
        """
        source = shell.transform_cell(cell)
        name = shell.compile.cache(source)
        tree = ast.parse(source, name)
        last = tree.body[-1] if tree.body else None
        result = ast.Expression(last.value) if isinstance(last, ast.Expr) else None
        tree.body = tree.body[:-1] if result else tree.body
        statements, value = compile(tree, name, "exec"), compile(result or "None", name, "eval")

        def place(frame: StackFrame) -> str:
            is_here = frame.filename == name
            return f"line {frame.lineno}" if is_here else format_place(frame, os.getcwd())

        with record(line.strip() or None, sample=1) as recording:
            if not line.strip():
                atexit.register(shutil.rmtree, recording.folder, ignore_errors=True)
            with Meter("cell") as meter:
                exec(statements, shell.user_global_ns, shell.user_ns)
                returned = eval(value, shell.user_global_ns, shell.user_ns)
            peak, left = meter.lines("peak"), meter.lines("left")
        if meter.peak is not None:
            print(f"The cell held {format_size(meter.peak)} at its peak, and left "
                  f"{format_size(sum(left.values()))}. At the peak:{format_lines(peak, place)}\n")
        print(_library.run("why", recording.folder), end="")
        if hasattr(shell, "kernel"):
            _show_flame_graph(shell, recording.folder)
        return returned

    shell.register_magic_function(dmprof, "cell")
