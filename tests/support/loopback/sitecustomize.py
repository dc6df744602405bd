"""On PYTHONPATH, this keeps a process to 127.0.0.1, and lists in LOOPBACK_LOG what it refused.

Dask finds its own address by connecting to a public one unless it is told which to use.
"""

import os
import socket
import sys
from pathlib import Path


def _guard(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        sock, address = arguments
        if sock.family in (socket.AF_INET, socket.AF_INET6) and address[0] != "127.0.0.1":
            with Path(os.environ["LOOPBACK_LOG"]).open("a") as log:
                log.write(f"{event} {address}\n")
            raise PermissionError(f"{event} {address} leaves 127.0.0.1")


sys.addaudithook(_guard)
