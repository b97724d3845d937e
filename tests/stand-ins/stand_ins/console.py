"""Output as a redirected Windows tool writes it: translated, in a code page, with CRLF."""

import os
import sys
from typing import BinaryIO

from .messages import MESSAGES

CODE_PAGES = {"en": "cp437", "fr": "cp850", "zh": "gb18030"}
LANGUAGE = os.environ.get("STAND_IN_LANGUAGE") or "en"


def text(key: str, *values: object) -> str:
    """The message `key` in the chosen language."""
    template: str = getattr(MESSAGES[key], LANGUAGE)
    return template.replace("~", "\N{NO-BREAK SPACE}").format(*values)


def say(*lines: str, stream: BinaryIO = sys.stdout.buffer) -> None:
    """Writes lines. As on Windows, a character outside the code page becomes `?`."""
    for line in lines:
        stream.write(f"{line}\r\n".encode(CODE_PAGES[LANGUAGE], errors="replace"))
    stream.flush()


def say_help(tool: str) -> None:
    say(text("usage", tool), text("stand-in", tool))
