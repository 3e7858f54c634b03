"""Runs %%dmprof in a real Jupyter kernel, and prints the cell's outputs as lines of JSON."""
import json

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

CELL = """%%dmprof
def load():
    return [b"x" * (40 << 20)]
rows = load()
len(rows)
"""
AWAITING_CELL = "%%dmprof\nimport asyncio\nlen(await asyncio.sleep(0, bytearray(2 << 20)))"

# With no kernel that is installed, it runs this interpreter.
manager = KernelManager(transport="ipc", ip="kernel",
                        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
manager.start_kernel()
client = manager.blocking_client()
try:
    client.start_channels()
    client.wait_for_ready(timeout=120)
    for code in "%load_ext dmprof", "%%dmprof\npass", AWAITING_CELL, CELL:
        messages = []
        reply = client.execute_interactive(code, timeout=120, output_hook=messages.append)
        assert reply["content"]["status"] == "ok", reply["content"]
    for message in messages:
        print(json.dumps(message["content"]))
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
