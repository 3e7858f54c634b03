"""Just enough of a client for mongod.

usage: mongo_client.py SOCKET insert | leak | allocated
  insert      stores 20,000 documents of 2,000 bytes
  leak        opens sorted cursors until the server ends, and never closes one
  allocated   prints tcmalloc's count of the bytes in use
"""
import socket
import struct
import sys
import time

OP_MSG = 2013


def encode(document):
    items = enumerate(document) if isinstance(document, list) else document.items()
    body = b""
    for key, value in items:
        if isinstance(value, bool):
            tag, data = 8, bytes([value])
        elif isinstance(value, int):
            tag, data = 16, struct.pack("<i", value)
        elif isinstance(value, str):
            tag, data = 2, struct.pack("<i", len(value) + 1) + value.encode() + b"\0"
        else:
            tag, data = 4 if isinstance(value, list) else 3, encode(value)
        body += bytes([tag]) + str(key).encode() + b"\0" + data
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def ask(**command):
    body = encode({**command, "$db": "shop"})
    server.write(struct.pack("<5iB", len(body) + 21, 1, 0, OP_MSG, 0, 0) + body)
    server.flush()
    reply = server.read(struct.unpack("<i", server.read(4))[0] - 4)
    assert b"\x01ok\0" + struct.pack("<d", 1) in reply, reply
    return reply


def insert():
    for start in range(0, 20_000, 500):
        ask(insert="orders", documents=[{"_id": i, "rank": i * 7919 % 20_000, "note": "x" * 2000}
                                        for i in range(start, start + 500)])


def leak():
    while True:
        ask(find="orders", filter={"_id": {"$lt": 500}}, sort={"rank": 1}, batchSize=1,
            noCursorTimeout=True)
        time.sleep(0.1)


def allocated():
    before, _, after = ask(serverStatus=1, tcmalloc=1).partition(b"current_allocated_bytes\0")
    print(struct.unpack_from({16: "<i", 18: "<q"}[before[-1]], after)[0])


connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
server = connection.makefile("rwb")
globals()[sys.argv[2]]()
