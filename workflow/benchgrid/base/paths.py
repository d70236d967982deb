"""Comparing paths as text, which is many times faster than pathlib."""


def lies_in(path: str, *folders: str) -> bool:
    """Whether it is one of these folders, or lies below one."""
    return f"{path}/".startswith(tuple(f"{folder.rstrip('/')}/" for folder in folders))
