"""What `rolecall audit` and `rolecall report` both do with an audit's logs."""

from collections.abc import Sequence
from pathlib import Path

import click

from rolecall.report.audit import groups_grid, read_audit, write_audits
from rolecall.report.formats.terminal import print_grid


def show_and_write(logs: Sequence[str], output: Path) -> None:
    audits = list(map(read_audit, logs))
    write_audits(audits, output)
    for audit in audits:
        print_grid(groups_grid(audit))
    click.echo(f"Wrote {output}")
