"""A lock among a node's processes. An abstract socket's name needs no file, and goes with its holder."""

import socket


def take_name(lock: socket.socket, name: str) -> bool:
    """False if another process holds it. Closing `lock` gives it up."""
    try:
        lock.bind(f"\0benchgrid-{name}")
    except OSError:
        return False
    return True
