"""Makes the parts that call other services: recipients, live messages and second opinions.

Each is imported only if its flag is given, since apprise and requests alone take 10 MB of
memory. Each raises `ValueError` for a bad setting.
"""

from typing import TYPE_CHECKING

from pingstone.apps.monitor.alerts.channel import Channel
from pingstone.apps.monitor.config import MonitorConfig

if TYPE_CHECKING:
    from pingstone.apps.monitor.alerts.recipients import Recipient
    from pingstone.apps.monitor.checking.instances import Instance


def recipients(config: MonitorConfig) -> "list[Recipient]":
    if not config.notify:
        return []
    from pingstone.apps.monitor.alerts.recipients import read_recipients

    return read_recipients(config.notify)


def live_messages(config: MonitorConfig) -> list[Channel]:
    messages: list[Channel] = []
    if config.discord_status:
        from pingstone.apps.monitor.alerts.discord import DiscordStatus

        messages.append(DiscordStatus(config))
    return messages


def instances(config: MonitorConfig) -> "list[Instance]":
    if not config.second_opinions:
        return []
    from pingstone.apps.monitor.checking.instances import Instance

    urls = dict.fromkeys(url.rstrip("/") for url in config.second_opinions)
    return [Instance(url) for url in urls]
