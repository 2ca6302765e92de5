"""Chooses the root in which the files route finds a path."""

import posixpath
from dataclasses import dataclass
from pathlib import PurePosixPath

RemotePath = str | PurePosixPath

WORKSPACE = "/workspace"
HOME = "/home/workspace"


@dataclass(frozen=True)
class Location:
    root: str
    path: str
    """Relative to the root, and empty for the root itself."""


def _is_in_home(path: str) -> bool:
    return path == "~" or path.startswith("~/")


def locate_in_fs(path: RemotePath) -> Location:
    text = str(path)
    if _is_in_home(text):
        text = HOME + text[1:]
    absolute = posixpath.normpath(posixpath.join(WORKSPACE, text))
    return Location("fs", absolute.lstrip("/"))


def locate(path: RemotePath) -> Location:
    in_fs = locate_in_fs(path)
    absolute = PurePosixPath("/", in_fs.path)

    if absolute.is_relative_to(WORKSPACE):
        return Location("workspace", "/".join(absolute.relative_to(WORKSPACE).parts))
    if _is_in_home(str(path)) and absolute.is_relative_to(HOME):
        return Location("home", "/".join(absolute.relative_to(HOME).parts))
    if not str(path).startswith("/"):
        raise ValueError(f"{str(path)!r} leads out of its directory; give an absolute path if that is meant")
    return in_fs
