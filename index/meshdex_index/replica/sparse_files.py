"""Files whose gaps take no room, and no time to write."""

import os
import sys

_FSCTL_SET_SPARSE = 0x900C4


def open_sparse(path: str, flags: int) -> int:
    """An opener that creates the file if need be. Unless told, Windows fills gaps with zeros."""
    descriptor = os.open(path, flags | os.O_CREAT, 0o666)
    if sys.platform == "win32":
        import msvcrt
        from ctypes import byref, windll, wintypes

        handle, unused = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), byref(wintypes.DWORD())
        windll.kernel32.DeviceIoControl(handle, _FSCTL_SET_SPARSE, None, 0, None, 0, unused, None)
    return descriptor
