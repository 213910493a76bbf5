"""The commands that look after a model in use."""

import click

COMMANDS: list[click.Command] = []
