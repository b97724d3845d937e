"""Windows' rules for command lines, text files and paths."""

import codecs
import os
import re
from pathlib import Path

# Both count the closing NUL.
MAX_COMMAND_LINE = 32_767
MAX_PATH = 260

_PIECE = re.compile(r'\\*"|[ \t]+|\\+|[^\\" \t]+')


def split(line: str) -> list[str]:
    """Splits one line as "Parsing C command-line arguments" describes."""
    arguments: list[str] = []
    current: str | None = None
    quoted = False
    position = 0
    while match := _PIECE.match(line, position):
        piece, position = match[0], match.end()
        if piece[0] in " \t" and not quoted:
            if current is not None:
                arguments.append(current)
            current = None
            continue
        if piece.endswith('"'):
            pairs, escaped = divmod(len(piece) - 1, 2)
            piece = "\\" * pairs
            if escaped:
                piece += '"'
            elif quoted and line.startswith('"', position):
                piece += '"'
                position += 1
            else:
                quoted = not quoted
        current = (current or "") + piece
    return arguments if current is None else [*arguments, current]


def quote(argument: str) -> str:
    """The inverse of `split`, for one argument."""
    doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument)
    return '"' + doubled.replace('"', '\\"') + '"'


def length(text: str) -> int:
    """The length in UTF-16 units, in which Windows counts."""
    return len(text.encode("utf-16-le", errors="surrogatepass")) // 2


def read_lines(path: Path) -> list[str]:
    """Reads a response file or a .def. Without a byte order mark, UTF-8 is taken for ANSI."""
    data = path.read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    else:
        encoding = "cp1252"
    return re.split(r"\r?\n", data.decode(encoding, errors="replace"))


def to_path(name: str) -> Path:
    """Either slash separates directories."""
    return Path(name.replace("\\", "/"))


def full_path(path: Path) -> str:
    """The absolute path. Windows removes `..` from the text, without following links."""
    return os.path.normpath(path.absolute())


def too_long(path: Path) -> bool:
    return length(full_path(path)) >= MAX_PATH


def names_a_file(argument: str) -> bool:
    """Tells an absolute Linux path from an option, since both begin with a slash."""
    # Unlike Path.is_file, this does not raise on an option that is too long to be a file name.
    return argument.startswith("/") and os.path.isfile(to_path(argument))  # noqa: PTH113
