"""remember() leaks a little between bursts of render_page(), which maps the arenas, fills Python's
free lists, and keeps nothing.

usage: blame.py KIND
"""
import os
import sys


class Record(dict):
    pass


KIND = sys.argv[1]
SMALL = {"dict": "{'id': i}", "list": "[i]", "tuple": "(i, i)", "subclass": "Record(id=i)"}[KIND]
PAGES = {"CACHE": {}, "Record": Record}
exec(compile(f"""\
def render_page():
    return len([{SMALL} for i in range(3000)])
def remember(key):
    CACHE[key] = [{SMALL} for i in range(200)]
""", "pages.py", "exec"), PAGES)

for key in range(200):
    PAGES["render_page"]()
    PAGES["remember"](key)
os._exit(0)
