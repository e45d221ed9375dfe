"""Makes the channels that a config asks for."""

from pingstone.apps.monitor.alerts.channel import Channel
from pingstone.apps.monitor.config import MonitorConfig


def live_messages(config: MonitorConfig) -> list[Channel]:
    """Raises `ValueError` for a bad setting."""
    messages: list[Channel] = []
    if config.discord_status:
        # This loads Pillow, whose memory a monitor without the flag should not pay for.
        from pingstone.apps.monitor.alerts.discord import DiscordStatus

        messages.append(DiscordStatus(config))
    return messages
