"""Leaves the only pointer to a large block in the unused end of each of some small ones.

It needs PYTHONMALLOC=malloc, so that malloc_usable_size() tells where they end.
"""
import _struct
import ctypes
import errno
import sys
import time

SIZE = 2 << 20
NAME_OFFSET = 24
KEYS_OFFSET = {11: 872, 14: 880, 15: 888}[sys.version_info.minor]

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.malloc_usable_size.argtypes = [ctypes.c_void_p]
ctypes.pythonapi.PyModule_GetState.argtypes = [ctypes.py_object]
ctypes.pythonapi.PyModule_GetState.restype = ctypes.c_void_p


def word(address):
    return ctypes.c_void_p.from_address(address)


def plant(block):
    stale = word(block + libc.malloc_usable_size(block) - 8)
    stale.value = libc.malloc(SIZE)
    ctypes.memset(stale.value, 1, SIZE)


class Keyed:
    pass


class Spec(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("numbers", ctypes.c_int * 3),
                ("slots", ctypes.c_char_p)]


ctypes.pythonapi.PyType_FromSpec.restype = ctypes.py_object
Named = ctypes.pythonapi.PyType_FromSpec(ctypes.byref(Spec(b"stale.Named", slots=bytes(16))))
plant(word(id(Named) + NAME_OFFSET).value)
plant(word(id(Keyed) + KEYS_OFFSET).value)
plant(ctypes.pythonapi.PyModule_GetState(errno))
# The part of a module's state that is in use does hold: this one's has a cache of formats.
_struct.calcsize(" " * SIZE)
print("ready", flush=True)
time.sleep(3600)
