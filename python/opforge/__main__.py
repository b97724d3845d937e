"""Runs the program, with this interpreter as the Python that it builds for."""

import os
import subprocess
import sys

from ._program import find_program

if __name__ == "__main__":
    os.environ.setdefault("PYTHON", sys.executable)
    command = [str(find_program()), *sys.argv[1:]]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
