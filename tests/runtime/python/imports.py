"""Installs some packages in the working folder, and imports them and a module of the user's own.

With an argument, tracemalloc says what the lines of that module hold.

usage: imports.py [traced]
"""
import importlib
import os
import pathlib
import sys
import tracemalloc

FILES = {
    "site-packages/tools.py": """
def fill(count):
    return [bytes(1000 - bytes.__basicsize__) for _ in range(count)]
def call(function):
    return function()
""",
    "site-packages/frames/__init__.py": """
import tools
from . import core
TABLE = tools.fill(4000)
""",
    "site-packages/frames/core.py": """
import arrays, tools, hooks
TABLE = tools.fill(2000)
HOOKED = tools.call(hooks.make)
""",
    "site-packages/arrays.py": """
import tools
TABLE = tools.fill(6000)
""",
    "site-packages/small.py": "TEXT = %r" % ("s" * 1000000),
    "site-packages/large.py": "TEXT = %r" % ("l" * 2000000),
    "hooks.py": """
import tools
WORDS = [str(number) * 5 for number in range(30000)]
def make():
    return [(number, str(number)) for number in range(20000)]
class Settings:
    blank = bytes(700000)
    rows = tools.fill(1000)
""",
}

for name, text in FILES.items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text)
sys.path[:0] = [os.getcwd(), os.path.abspath("site-packages")]
sys.dont_write_bytecode = True
if sys.argv[1:]:
    tracemalloc.start()
for name in "frames", "small", "large":
    importlib.import_module(name)
if sys.argv[1:]:
    for row in tracemalloc.take_snapshot().statistics("lineno"):
        if row.traceback[0].filename.endswith("hooks.py") and row.size > 500000:
            print(row.traceback[0].lineno, row.size, flush=True)
os._exit(0)
