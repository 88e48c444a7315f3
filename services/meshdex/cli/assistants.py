"""`meshdex mcp`."""

import click

from meshdex.cli.common import Target, target_options
from meshdex_shapes.errors import InputError, needs_extra


@click.command()
@target_options
def mcp(target: Target, as_json: bool) -> None:
    """Offer read-only tools to an assistant, by the Model Context Protocol on standard input."""
    try:
        from meshdex.assistants import mcp_server
    except ModuleNotFoundError as error:
        raise InputError(needs_extra("this command", "mcp")) from error
    with target.open() as shapes:
        mcp_server(shapes).run()
