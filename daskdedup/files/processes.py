"""Tells whether the process that left a lease or a scratch folder behind has ended."""

import os
import socket
from pathlib import Path

import psutil
from xxhash import xxh3_64_hexdigest


def machine_id() -> str:
    """A hash that two processes share if a process id means the same to both.

    It differs for another machine, for another container, and after a reboot.
    """
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        boot += os.readlink("/proc/self/ns/pid")
    except OSError:  # not Linux
        boot = str(psutil.boot_time())
    return xxh3_64_hexdigest(os.fsencode(f"{socket.gethostname()} {boot}"))


def has_ended(pid: int) -> bool:
    """Whether no live process has this id. If another one has got the id, that counts as live."""
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
