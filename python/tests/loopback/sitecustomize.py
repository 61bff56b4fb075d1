"""An audit hook that restricts sockets to 127.0.0.1. Every child process loads it by PYTHONPATH.

Any other address is refused before it is used, and written to the file that ADDRESS_LOG names,
since Dask would swallow the error. The file also shows each process that installed the hook.
"""

import os
import sys


def append_to_log(line):
    with open(os.environ["ADDRESS_LOG"], "a") as log:
        print(line, file=log)


def check_socket_event(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "127.0.0.1"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "localhost"):
        append_to_log(f"refused {event} {host!r}")
        raise PermissionError(f"{event} of {host!r}: tests may use only 127.0.0.1")


append_to_log(f"watching {os.getpid()}")
sys.addaudithook(check_socket_event)
