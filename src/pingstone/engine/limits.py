"""How many checks may be in flight: overall, at one server, and started each second."""

import msgspec

from pingstone._common.options import Options
from pingstone.net.sockets import descriptor_limit

_DEFAULT_CONCURRENCY = 1000
_SPARE_DESCRIPTORS = 64


class Limits(msgspec.Struct, frozen=True):
    """The limits that a caller of `check_many` can set. None means no limit of the caller's."""

    concurrency: int | None = None
    per_server: int | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if value is not None and not value > 0:
                raise ValueError(f"{name} must be above 0")

    def fitted_concurrency(self, options: Options, reserved: int = 0) -> int:
        """What was asked for, as far as descriptors allow with room for each check's fallbacks.

        `reserved` descriptors are left to another part of the program.
        """
        limit = descriptor_limit() - reserved
        available = limit - min(_SPARE_DESCRIPTORS, limit // 2)
        # A server that is slow to answer has Java, RakNet and NetherNet open at once.
        per_check = 2 if options.edition == "java" else 3
        return max(1, min(self.concurrency or _DEFAULT_CONCURRENCY, available // per_check))
