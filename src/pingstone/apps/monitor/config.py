"""The monitor's settings, as one value that the command makes and every part reads."""

from pathlib import Path

import msgspec

from pingstone._common.options import Options
from pingstone.engine.events.wake import DEFAULT_START_GRACE
from pingstone.engine.limits import Limits


class MonitorConfig(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is the flag of the same name, which `pingstone monitor --help` describes."""

    list_file: str | None = None
    """None for a monitor that only answers `/probe`."""
    encoding: str | None = None
    db: Path = Path("pingstone.db")
    host: str = "127.0.0.1"
    port: int = 8765
    allowed_hosts: tuple[str, ...] = ()
    public_host: str = "127.0.0.1"
    public_port: int | None = None
    interval: float = 30.0
    title: str = "Server status"
    options: Options = Options()
    """The options of every check, unless its row has its own."""
    limits: Limits = Limits()
    canaries: tuple[str, ...] = ()
    start_grace: float = DEFAULT_START_GRACE
    second_opinions: tuple[str, ...] = ()
    notify: tuple[str, ...] = ()
    """Each is `URL` or `TAG=URL`."""
    notify_after: int = 3
    notify_players: bool = False
    remind: float | None = None
    probe: bool = False
    probe_private: bool = False
    public: bool = False
    discord_status: str | None = None
    is_demo: bool = False

    @property
    def has_public_site(self) -> bool:
        return self.public or self.public_port is not None

    @property
    def longest_gap(self) -> float:
        """The most seconds between two checks of one server that are on time."""
        return 2 * self.interval + self.options.timeout + self.options.wait + 1

    def __repr__(self) -> str:
        # The URLs hold tokens, which must not reach a log by way of a traceback.
        return f"MonitorConfig(list_file={self.list_file!r}, db={self.db!r}, ...)"
