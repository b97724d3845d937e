"""Follows the guide to a PyTorch extension from an empty directory."""

import re

from support import REPOSITORY, TORCH_PYTHON, Scratch


def test_the_guide_prints_what_it_says(scratch: Scratch) -> None:
    python = scratch.environment("user", "opforge", "pip", base=TORCH_PYTHON)
    path = f"{python.parent}:{scratch.variables['PATH']}"
    guide = (REPOSITORY / "docs/guides/pytorch-extension.md").read_text()
    checked = 0
    blocks = re.findall(r"(?s)(?:`([^`\n]+)`:\n\n)?```(\w+)\n(.*?)```", guide)
    for file, language, text in blocks:
        if language != "console":
            scratch.write(file, text)
            continue
        for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            output = scratch.run("bash", "-c", command, PATH=path)
            if expected:
                assert output == expected
                checked += 1
    assert checked == 3
