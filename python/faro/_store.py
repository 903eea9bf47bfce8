"""The script's connection to the store. A task has that of its rank."""

from __future__ import annotations

import os

from . import _engine, _session
from ._errors import Error

# The session, and the process that has connected to it.
_connected: tuple[_session.Session, int] | None = None


def connect() -> None:
    """A forked child uses its parent's ranks, unless it has started its own."""
    global _connected
    if _engine.is_in_task():
        return
    session = _session.running_session() or _session.parents_session() or _session.current_session()
    if _connected != (session, os.getpid()):
        if session is _session.running_session():
            session.bring_up()
        if not _engine.store_connect(os.fsencode(f"{session.socket}.store")):
            raise Error("the ranks have no store: name its directory with faro.start(store=DIR), --store or FARO_STORE")
        _connected = session, os.getpid()
