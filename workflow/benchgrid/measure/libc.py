"""The calls of the C library that Python does not offer."""

import ctypes
import os

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    """Raises OSError if the call has failed."""
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result


def syscall(*arguments: int | bytes | None) -> int:
    return int(libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))
