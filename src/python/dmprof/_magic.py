"""The %%dmprof cell magic."""
import ast
import atexit
import base64
import os
import shutil
from typing import Any

from . import _library
from ._meter import Meter, StackFrame, format_lines, format_place, format_size
from ._recording import record


def dmprof_cell(shell: Any, statements: Any, value: Any) -> object:
    """The flame graph begins at this function."""
    exec(statements, shell.user_global_ns, shell.user_ns)
    return eval(value, shell.user_global_ns, shell.user_ns)


def _show_flame_graph(shell: Any, folder: object, peak: int) -> None:
    graph = _library.run("export", "svg", "--process", os.getpid(), "--where", "kind=heap",
                         "--ignore", r"dmprof/_(meter|recording)\.py",
                         "--from", dmprof_cell.__name__, "--min", peak // 500, folder)
    # A frame of its own lets the graph's script run, and keeps it away from the notebook.
    frame = ('<iframe sandbox="allow-scripts" title="Flame graph" width="99%" height="360" '
             f'src="data:image/svg+xml;base64,{base64.b64encode(graph.encode()).decode()}">')
    shell.display_pub.publish({"text/html": frame + "</iframe>", "text/plain": "(a flame graph)"})


def register(shell: Any) -> None:
    def dmprof(line: str, cell: str) -> object:
        """Runs a cell, and shows what it held and dmprof's findings. `%%dmprof FOLDER` keeps the
        run, which otherwise lasts until IPython ends."""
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
                returned = dmprof_cell(shell, statements, value)
            peak, left = meter.lines("peak"), meter.lines("left")
        if meter.peak is not None:
            print(f"The cell held {format_size(meter.peak)} at its peak, and left "
                  f"{format_size(sum(left.values()))}. At the peak:{format_lines(peak, place)}")
        for finding in recording.findings():
            print(f"\n{finding.text}", *finding.next, sep="\n  next: ")
        if hasattr(shell, "kernel") and (meter.peak or 0) >= 1 << 20:
            _show_flame_graph(shell, recording.folder, meter.peak or 0)
        return returned

    shell.register_magic_function(dmprof, "cell")
