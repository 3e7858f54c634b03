"""Fills its cgroup to 181 MiB, and says at the end of its input whether its objects are intact."""
import gc
import posix


class Order:
    __slots__ = "number", "note"

    def __init__(self, number):
        self.number = number
        self.note = bytes(330)


gc.disable()
ORDERS = [Order(number) for number in range(100_000)]
with open("/sys/fs/cgroup/service/memory.current") as file:
    PADDING = b"x" * ((181 << 20) - int(file.read()))
print(posix.getpid(), flush=True)
posix.read(0, 1)
print("intact" if all(order.number == number for number, order in enumerate(ORDERS)) else "changed")
