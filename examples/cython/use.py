"""Imports the module, and calls its C functions as another library would. `opforge test` runs this."""

import ctypes
import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(os.environ["OPFORGE_BUILD_DIR"], "bin" if os.name == "nt" else "lib")))
allocator = importlib.import_module("allocator")

# Each attribute is a dlsym, or on Windows a GetProcAddress.
library = ctypes.CDLL(allocator.__file__)
library.allocate.restype = ctypes.c_void_p

size = ctypes.c_size_t(48)
memory = ctypes.c_void_p(library.allocate(size))
held = allocator.held()
library.deallocate(memory, size)
print(f"held: {held} bytes, then {allocator.held()}")
