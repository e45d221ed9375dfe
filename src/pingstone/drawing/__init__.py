"""Pictures of a server: the card and the badge, for bots, the monitor and the look-up service.

    entry      what a card says about a report
    words      its fixed texts, which a caller may replace
    cards      where each part of it goes
    canvas     paints text and sprites, with Pillow
    layout     measures and wraps text as the game does; the doctor and the badge use it too
    font       finds a character's glyph, in our pixel face or else in Unifont

Nothing here reads a system font or the network, so a report gives the same pixels everywhere.
"""

from pingstone.drawing.badges import badge, badge_message
from pingstone.drawing.cards import card, default_icon, public_card

__all__ = ["badge", "badge_message", "card", "default_icon", "public_card"]
