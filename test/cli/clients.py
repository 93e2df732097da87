"""usage: clients.py PORT PID

Treats the numatop on that port of the loopback as badly behaved clients would, and checks that it
still answers, and that it holds no more than its limits allow.
"""

import contextlib
import os
import socket
import sys

PORT, PID = int(sys.argv[1]), sys.argv[2]
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: here\r\n\r\n"
MALFORMED = [
    b"\x16\x03\x01\x02\x00" + bytes(range(256)) + b"\r\n\r\n",
    b"GET\r\n\r\n",
    b"GET /metrics HTTP/9.9\r\n\r\n",
    b"GET /" + b"a" * 100000 + b" HTTP/1.1\r\n\r\n",
    b"GET /metrics HTTP/1.1\r\n" + b"A: b\r\n" * 20000 + b"\r\n",
    b"POST /metrics HTTP/1.1\r\nHost: here\r\nContent-Length: 99999999999\r\n\r\n" + b"a" * 100000,
]


def send(data: bytes) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", PORT), timeout=60)
    with contextlib.suppress(ConnectionError):
        client.sendall(data)
    return client


def ask(request: bytes) -> bytes:
    with send(request) as client, contextlib.suppress(ConnectionError):
        return client.makefile("rb").read()
    return b""


def count_sockets() -> int:
    count = 0
    for name in os.listdir(f"/proc/{PID}/fd"):
        with contextlib.suppress(FileNotFoundError):
            count += os.readlink(f"/proc/{PID}/fd/{name}").startswith("socket:")
    return count


for malformed in MALFORMED:
    assert b"numatop_verdict" not in ask(malformed), malformed[:40]

# Some say nothing, some stop in the middle, and some never read their answer.
held = [send([b"", REQUEST[:-2], REQUEST * 50][i % 3]) for i in range(600)]
assert b"numatop_verdict" in ask(REQUEST)
assert count_sockets() < 70
# The last to stop in the middle is still served: the scrape did not get in by a timeout.
held[-2].sendall(b"\r\n")
assert b"numatop_verdict" in held[-2].makefile("rb").read()
