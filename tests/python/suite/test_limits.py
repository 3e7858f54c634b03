"""The tests with "over" or "bad" in their names must fail under --dmprof, and no others."""
import ctypes
import gc
import mmap
import unittest
from concurrent.futures import ThreadPoolExecutor

import pytest

MIB = 1 << 20
KEPT = []
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


def fill(*mappings, size=None):
    for mapping in mappings:
        for offset in range(0, size or len(mapping), 4096):
            mapping[offset] = 1


@pytest.fixture
def large():
    return bytearray(30 * MIB)


@pytest.mark.limit_memory("10 MB")
def test_within(large):
    for _ in range(5):
        bytearray(9 * MIB)
        fill(mmap.mmap(-1, 9 * MIB))
    KEPT.append(mmap.mmap(-1, 200 * MIB))  # Never touched, as most of OpenBLAS's buffers are.


@pytest.mark.limit_memory("10.5MB")
def test_over_in_c():
    libc.free(ctypes.c_void_p(libc.malloc(11 * MIB)))


@pytest.mark.limit_memory("10 MB")
def test_over_in_a_mapping():
    fill(mmap.mmap(-1, 6 * MIB), mmap.mmap(-1, 60 * MIB), size=6 * MIB)


@pytest.mark.limit_memory("10240 kb")
def test_over_in_a_thread():
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: len(bytearray(13 * MIB)))


@pytest.mark.limit_memory("10 MB", current_thread_only=True)
def test_within_this_thread():
    test_over_in_a_thread()


@pytest.mark.limit_memory("10 MB")
@pytest.mark.parametrize("turn", [1, 2])
def test_over_while_it_frees_older_memory(turn):
    KEPT.append(bytearray(7 * MIB))
    del KEPT[:-1]
    KEPT.append(bytearray(7 * MIB))


@pytest.mark.limit_leaks("1 MB")
def test_leaves_only_garbage():
    gc.collect()
    cycle = [bytearray(5 * MIB)]
    cycle.append(cycle)


@pytest.mark.limit_leaks("1 MB")
def test_over_with_what_it_leaves():
    bytearray(20 * MIB)
    KEPT.append([str(number) for number in range(50_000)])


@pytest.mark.limit_leaks("1 MB", filter_fn=lambda stack: "cache" not in stack.frames[0].function)
def test_fills_a_cache():
    KEPT.append(bytearray(2 * MIB))


@pytest.mark.limit_memory("ten")
def test_bad_size():
    pass


@pytest.mark.xfail(strict=True)
@pytest.mark.limit_memory("1 MB")
def test_known_to_be_large():
    bytearray(2 * MIB)


@pytest.mark.limit_memory("1 MB")
class TestClass(unittest.TestCase):
    def test_over_in_unittest(self):
        bytearray(2 * MIB)
