#!/usr/bin/env python3
"""A debuginfod server on the loopback address that has one file. It prints its URL first.

usage: server.py BUILD-ID DEBUG-FILE

A first part of the path says how to serve it: /quick, /late (after a wait), /slow (in pieces),
/unsized (in pieces, with no length) or /cut (only the first half).
"""
import http.server
import sys
import time

PIECES = 10
SECONDS_BY_MANNER = {"slow": 1, "unsized": 2.5}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        _, manner, wanted = self.path.split("/", 2)
        if wanted != f"buildid/{sys.argv[1]}/debuginfo":
            self.send_error(404)
            return
        with open(sys.argv[2], "rb") as file:
            body = file.read()
        time.sleep(3 if manner == "late" else 0)
        self.send_response(200)
        if manner != "unsized":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        piece_bytes = len(body) // PIECES + 1
        for start in range(0, len(body) // 2 if manner == "cut" else len(body), piece_bytes):
            self.wfile.write(body[start:start + piece_bytes])
            time.sleep(SECONDS_BY_MANNER.get(manner, 0) / PIECES)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
