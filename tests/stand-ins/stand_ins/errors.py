"""The forms in which the tools complain, and the exit status that goes with each."""

from .console import text

CL_FAILED = 2


class ToolError(Exception):
    """Ends the run: `lines` are printed, and `status` is the exit status."""

    def __init__(self, status: int, *lines: str) -> None:
        super().__init__(*lines)
        self.status = status
        self.lines = lines


def refusal(key: str, *values: object) -> ToolError:
    """An error of the stand-ins' own."""
    return ToolError(CL_FAILED, f"stand-in : error : {text(key, *values)}")


def ignored(warning: str) -> ToolError:
    """Stops where the real tool would warn and drop something, since a test would miss that."""
    error = refusal("ignored")
    return ToolError(error.status, warning, *error.lines)


def diagnostic(origin: str, severity: str, code: str, *values: object) -> str:
    """A line from the compiler proper or the linker. Severities are never translated."""
    separator = " : " if code.startswith("LNK") else ": "
    return f"{origin}{separator}{severity} {code}: {text(code, *values)}"


def cl_warning(code: str, *values: object) -> str:
    return text("command line", "warning", code, text(code, *values))


def cl_error(code: str, *values: object) -> ToolError:
    return ToolError(CL_FAILED, text("command line", "error", code, text(code, *values)))


def link_error(code: str, *values: object, origin: str = "LINK") -> ToolError:
    """A fatal error of link or lib, which exit with its number. Linux keeps the low eight bits."""
    status = int(code.removeprefix("LNK")) % 256 or 1
    return ToolError(status, diagnostic(origin, "fatal error", code, *values))
