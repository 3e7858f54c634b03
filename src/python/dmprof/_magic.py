"""The %%dmprof cell magic."""
import ast
import atexit
import base64
import contextlib
import inspect
import os
import shlex
import shutil
from types import CodeType
from typing import Any, Iterator

from . import _library
from ._meter import Meter, StackFrame, format_lines, format_place, format_size
from ._recording import record

_CALL = "get_ipython().run_cell_magic('dmprof', "


def _compile(shell: Any, cell: str) -> list[CodeType]:
    """Returns the code of a cell's statements, and that of its value."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source)
    tree: Any = ast.parse(source, name)
    value: Any = "None"
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        end = source.encode().splitlines()[(last.end_lineno or 1) - 1][last.end_col_offset:]
        value = value if end.lstrip().startswith(b";") else ast.Expression(tree.body.pop().value)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if shell.autoawait else 0
    return [compile(tree, name, "exec", flags), compile(value, name, "eval", flags)]


def _awaits(*codes: CodeType) -> bool:
    return any(code.co_flags & inspect.CO_COROUTINE for code in codes)


def dmprof_cell(shell: Any, codes: list[CodeType], line: str) -> object:
    """The flame graph begins at this function, or at the next."""
    with _reported(shell, codes, line):
        exec(codes[0], shell.user_global_ns, shell.user_ns)
        return eval(codes[1], shell.user_global_ns, shell.user_ns)


async def dmprof_cell_awaited(shell: Any, codes: list[CodeType], line: str) -> object:
    with _reported(shell, codes, line):
        for code in codes:
            value = eval(code, shell.user_global_ns, shell.user_ns)
            value = await value if _awaits(code) else value
    return value


def _show_flame_graph(shell: Any, folder: object, root: str, peak: int) -> None:
    graph = _library.run("export", "svg", "--process", os.getpid(), "--where", "kind=heap",
                         "--ignore", r"dmprof/_(meter|recording)\.py",
                         "--from", root, "--min", peak // 500, folder)
    # A frame of its own lets the graph's script run, and keeps it away from the notebook.
    frame = ('<iframe sandbox="allow-scripts" title="Flame graph" width="99%" height="360" '
             f'src="data:image/svg+xml;base64,{base64.b64encode(graph.encode()).decode()}">')
    shell.display_pub.publish({"text/html": frame + "</iframe>", "text/plain": "(a flame graph)"})


@contextlib.contextmanager
def _reported(shell: Any, codes: list[CodeType], line: str) -> Iterator[None]:
    """Records a block and reports on it, also if it runs out of memory or is interrupted."""
    def place(frame: StackFrame) -> str:
        is_here = frame.filename == name
        return f"line {frame.lineno}" if is_here else format_place(frame, os.getcwd())

    name, words = codes[0].co_filename, shlex.split(line, comments=True)
    if words[1:] or line.lstrip().startswith("-"):
        raise ValueError("%%dmprof takes at most a folder, in which it keeps the run")
    recording = record(os.path.expanduser(words[0]) if words else None, sample=1)
    if not words:
        atexit.register(shutil.rmtree, recording.folder, ignore_errors=True)
    meter = Meter("cell")
    try:
        with meter:
            yield
    finally:
        with recording:
            peak, left = meter.lines("peak"), meter.lines("left")
        if meter.peak is not None:
            print(f"The cell held {format_size(meter.peak)} at its peak, and left "
                  f"{format_size(sum(left.values()))}. At the peak:{format_lines(peak, place)}")
        for finding in recording.findings():
            text = finding.text.replace(f" {os.path.basename(name)}:", " line ")
            # A cell can neither be watched for longer nor be started under the command.
            steps = [step for step in finding.next if "dmprof why" not in step]
            print(f"\n{text}", *steps, sep="\n  next: ")
        if hasattr(shell, "kernel") and (meter.peak or 0) >= 1 << 20:
            root = dmprof_cell_awaited if _awaits(*codes) else dmprof_cell
            _show_flame_graph(shell, recording.folder, root.__name__, meter.peak or 0)


def register(shell: Any) -> None:
    def dmprof(line: str, cell: str) -> object:
        """Runs a cell, and shows what it held and dmprof's findings. `%%dmprof FOLDER` keeps the
        run, which otherwise lasts until IPython ends."""
        codes = _compile(shell, cell)
        return (dmprof_cell_awaited if _awaits(*codes) else dmprof_cell)(shell, codes, line)

    def await_if_needed(lines: list[str]) -> list[str]:
        """A magic cannot wait in the kernel's running event loop, so IPython awaits its result."""
        with contextlib.suppress(SyntaxError):  # The magic reports it.
            if len(lines) == 1 and lines[0].startswith(_CALL):
                if _awaits(*_compile(shell, ast.literal_eval("(" + lines[0][len(_CALL):])[1])):
                    return ["await " + lines[0]]
        return lines

    shell.register_magic_function(dmprof, "cell")
    shell.input_transformers_post.append(await_if_needed)
