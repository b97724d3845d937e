from . import _C  # type: ignore[attr-defined]

__version__ = "1.2"


def main() -> None:
    print(_C.apply("scale", 10), _C.apply("shift", 10))
