"""Reads entries from a terminal, with a line editor."""

import os
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from circa import Error, __version__
from circa.cli.output import say
from circa.cli.shell.completion import ShellCompleter
from circa.cli.shell.script import split
from circa.cli.shell.session import Session


def _history() -> History:
    try:
        path = os.environ.get("CIRCA_HISTORY") or Path.home() / ".circa_history"
        # Statements quote data, so only their owner may read them.
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except (OSError, RuntimeError) as error:
        say("warning", f"the history will not be kept: {error}. CIRCA_HISTORY names another file")
        return InMemoryHistory()
    return FileHistory(path)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if split(buffer.text)[1]:
            buffer.newline(copy_margin=False)
        else:
            buffer.validate_and_handle()

    return keys


def converse(session: Session) -> None:
    """Runs what is typed until Ctrl-D. A mistake or Ctrl-C drops the rest of what was entered."""
    editor: PromptSession[str] = PromptSession(
        "circa> ",
        multiline=True,
        prompt_continuation="   ... ",
        history=_history(),
        completer=ShellCompleter(session.tables),
        complete_while_typing=False,
        key_bindings=_keys(),
    )
    print(f"Circa {__version__}. A statement ends with a semicolon, and .help lists the commands.")
    while True:
        entries: list[str] = []
        try:
            entries, _ = split(editor.prompt())
            for entry in entries:
                session.run(entry)
        except EOFError:
            return
        except KeyboardInterrupt:
            if entries:
                print("\rStopped.")
        except (Error, OSError, UnicodeError) as error:
            say("error", error)
        except MemoryError:
            say("error", "out of memory. Put large tables in a folder with `circa load`")
