"""The fuzz target for a list's `maintenance` column."""

from pingstone.apps.monitor.maintenance import next_occurrence, parse_windows

# An ordinary day, and the nights on which Europe's clocks go forward and back.
MOMENTS = (1_798_270_000, 1_806_195_600, 1_824_944_400)


def maintenance_windows(data):
    """Text is refused with a short reason, or gives windows that start before they end."""
    try:
        windows = parse_windows(data.decode(errors="replace"))
    except ValueError as error:
        assert type(error) is ValueError and 0 < len(str(error)) < 1200
        return
    for now in MOMENTS:
        occurrence = next_occurrence(windows, now)
        assert occurrence is None or occurrence.start < occurrence.end > now


TARGETS = {"maintenance_windows": maintenance_windows}
SEEDS = {
    "maintenance_windows": [
        b"Sun 02:00-04:00 Europe/Berlin; daily 11pm-1:30 am UTC-5",
        b"every mon-fri, sun 23:00 to 01:00 (+05:30)\nSat 22:00 - Sun 02:00; weekends",
        b"2027-01-31 22:00 to 2027-02-01 02:00:00 America/New_York",
        b"2027-01-31T22:00+01:00/2027-02-01T02:00Z",
        b"31.01.2027 22:00-23:00; 1/31/27; 31-Jan-27; January 31, 2027; 46418",
    ]
}
