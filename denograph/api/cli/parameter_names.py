"""Translates the Python parameters that a library error names to command-line options."""

import re

import click

_PARAMETER = re.compile(r'`([a-z_]+)(?:=(True|False|"[^"`]*"|[\d.]+))?`')


def translate_parameters(message: str, command: click.Command) -> str:
    """Rewrite each backticked parameter in `message` as the corresponding option.

    >>> command = click.Command("build", params=[click.Option(["--min-images"])])
    >>> translate_parameters("`min_images` is 0. Pass `multiline=False`, not `dog`", command)
    '--min-images is 0. Pass --no-multiline, not `dog`'

    Args:
        message: The error message.
        command: The command that failed. A bare name is translated only if it is one of its
            options. A flag or a quoted value always is, as a remedy may be for another command.
    """
    options = {
        parameter.name: max(parameter.opts, key=len)
        for parameter in command.params
        if isinstance(parameter, click.Option)
    }

    def format_option(match: re.Match[str]) -> str:
        name, value = match.groups("")
        if name not in options and not value.startswith(("True", "False", '"')):
            return match[0]
        option = options.get(name, f"--{name.replace('_', '-')}")
        if value == "False":
            return f"--no-{option[2:]}"
        return option if value in ("", "True") else f"{option} {value.strip('"')}"

    return _PARAMETER.sub(format_option, message)
