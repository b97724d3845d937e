"""Installs packages from conda-forge into a prefix, with no conda on the machine."""

import argparse
import asyncio
import os
from pathlib import Path

from rattler import (
    BuildString,
    Gateway,
    GenericVirtualPackage,
    MatchSpec,
    PackageName,
    Platform,
    RepoDataRecord,
    Version,
    VirtualPackage,
    install,
    solve,
)

CHANNELS = ["conda-forge"]


def match_spec(text: str) -> str:
    """rattler takes a build only after a space."""
    name, *rest = text.split("=")
    return f"{name} {rest[0]}.* {rest[1]}" if len(rest) == 2 else text


async def newest(gateway: Gateway, spec: str, platforms: list[Platform]) -> RepoDataRecord:
    found = await gateway.query(CHANNELS, platforms, [spec], recursive=False)
    wanted = MatchSpec(spec)
    records = [record for records in found for record in records if wanted.matches(record)]
    # A package for no platform may still come in a build whose layout is for Windows.
    if not platforms[0].is_windows:
        records = [record for record in records if "__win" not in record.depends]
    if not records:
        raise SystemExit(f"error: conda-forge has no {spec}")
    return max(records, key=lambda record: (record.version, record.build_number))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="where downloads are kept")
    parser.add_argument("--platform", type=Platform, default=Platform("linux-64"))
    parser.add_argument("--no-deps", action="store_true", help="install only what is named")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+", type=match_spec, metavar="NAME[=VERSION[=BUILD]]")
    arguments = parser.parse_intermixed_args()

    gateway = Gateway(cache_dir=arguments.cache / "index")
    platforms = [arguments.platform, Platform("noarch")]
    if arguments.no_deps:
        records = [await newest(gateway, spec, platforms) for spec in arguments.specs]
    else:
        windows = GenericVirtualPackage(PackageName("__win"), Version("10"), BuildString("0"))
        machine = [windows] if arguments.platform.is_windows else VirtualPackage.detect()
        records = await solve(
            CHANNELS, arguments.specs, gateway, platforms, virtual_packages=machine
        )
    await install(
        records,
        target_prefix=arguments.prefix,
        cache_dir=arguments.cache / "packages",
        platform=arguments.platform,
        show_progress=False,
    )


if __name__ == "__main__":
    asyncio.run(main())
    # rattler's threads outlive the call, and can crash an interpreter that is shutting down.
    os._exit(0)
