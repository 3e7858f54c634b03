"""Clients that ask badly, or all at once. usage: clients.py SCENARIO PORT"""
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

ADDRESS = ("127.0.0.1", int(sys.argv[2]))
GOOD = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"


def status_of(request):
    """The answer's status, or None if the connection is closed without one."""
    with socket.create_connection(ADDRESS, timeout=60) as connection:
        try:
            connection.sendall(request)
            words = connection.makefile("rb").read().split()
        except ConnectionError:
            return None
    return int(words[1]) if words else None


def malformed():
    for request in (b"\0\xff\r\n\r\n", b"GET\r\n\r\n", b"GET /metrics HTTP/9.9\r\n\r\n",
                    b"GET /metrics HTTP/1.1\r\nno colon\r\n\r\n"):
        assert status_of(request) in (None, 400, 505), request


def oversized():
    assert status_of(b"GET /" + b"a" * 1_000_000 + b" HTTP/1.1\r\n\r\n") in (None, 414, 431)
    assert status_of(GOOD[:-2] + b"X: y\r\n" * 100_000 + b"\r\n") in (None, 431)
    post = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
    assert status_of(post) == 405


def slow():
    silent = [socket.create_connection(ADDRESS, timeout=60) for _ in range(450)]
    trickle = socket.create_connection(ADDRESS, timeout=0.5)
    trickle.sendall(GOOD[:-2] + b"X: ")
    assert status_of(GOOD) == 200
    for _ in range(120):
        try:
            trickle.sendall(b"y")
            if not trickle.recv(1):
                break
        except socket.timeout:
            continue
        except ConnectionError:
            break
    else:
        raise AssertionError("a request that never ends was not cut off")
    assert all(connection.recv(1) == b"" for connection in silent)


def crowd():
    paths = (b"/metrics", b"/", b"/debug/pprof/heap")
    requests = [GOOD.replace(b"/metrics", paths[i % 3]) for i in range(100)]
    with ThreadPoolExecutor(100) as pool:
        assert list(pool.map(status_of, requests)) == [200] * 100


globals()[sys.argv[1]]()
assert status_of(GOOD) == 200
