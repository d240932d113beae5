"""`trivium keys`."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from core.errors import InvalidInput
from service.cli import terminal
from service.cli.options import AsJson, ConfigFile, load

commands = typer.Typer(no_args_is_help=True, help="Make API keys.")


@commands.command()
def new(
    context: typer.Context,
    name: Annotated[str, Argument(help="Whose it is, as the log will have it.")],
    role: Annotated[Literal["read", "write", "admin"], Option(help="What it may do.")] = "read",
    collection: Annotated[
        list[str] | None, Option(help="One that it may use. May be repeated. Unset, all.")
    ] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Print a config entry that holds only a new key's hash, and on standard error the key."""
    import tomlkit

    from core.text.files import parse_record
    from service.config.keys import Key, new_secret, sha256_of

    if any(key.name == name for key in load(context, config).server.keys):
        raise InvalidInput(f"The config already has a key named {name!r}. Choose another name.")
    secret = new_secret()
    entry: dict[str, object] = {"name": name, "key_sha256": sha256_of(secret), "role": role}
    if collection:
        entry["collections"] = collection
    parse_record(entry, "Bad key", Key)
    if as_json:
        terminal.show_json({"key": secret, "entry": entry})
        return
    terminal.say("\n" + tomlkit.dumps({"server": {"keys": [entry]}}))
    terminal.note(
        f"Add the entry to the config, and restart the server. The key is shown only now:\n{secret}"
    )
