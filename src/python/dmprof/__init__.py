"""Records the memory of the running interpreter, and says what holds it. Begin with record()."""
from ._library import Error
from ._marks import checkpoint, span, task
from ._meter import Stack, StackFrame
from ._recording import Finding, Recording, Row, Span, record

__all__ = ["Error", "Finding", "Recording", "Row", "Span", "Stack", "StackFrame", "checkpoint",
           "record", "span", "task"]


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext dmprof`."""
    from ._magic import register
    register(shell)
