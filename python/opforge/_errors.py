"""Failures that the user can mend."""


class BuildError(SystemExit):
    """Ends the hook with a message like the program's, and with no traceback to hide it."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(f"error: {message}\n  = help: {advice}")
