"""The servers whose cards are pinned in pictures/.

After a change that is meant to alter the cards, draw them again, and look at each:

    python -m tests.drawing.samples
"""

from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

from pingstone import Failure, Player, Report, Text, card
from pingstone._common.favicon import to_uri
from pingstone.text import read_text

PICTURES = Path(__file__).with_name("pictures")
README_PICTURE = Path(__file__).parents[2] / "docs/images/card.png"


def png_of(image, **options):
    image.save(png := BytesIO(), "PNG", **options)
    return png.getvalue()


def landscape(sky, leaves):
    """A server's icon: a tree on a hill."""
    image = Image.new("RGB", (16, 16), sky)
    draw = ImageDraw.Draw(image)
    for color, box in [
        ("#FFF3B0", (13, 1, 14, 2)),
        ("#79553A", (0, 14, 15, 15)),
        ("#5FA83C", (0, 13, 15, 13)),
        ("#5FA83C", (3, 12, 11, 12)),
        ("#5A3D24", (7, 8, 8, 11)),
        (leaves, (3, 5, 12, 7)),
        (leaves, (4, 3, 11, 8)),
        (leaves, (6, 2, 9, 2)),
        ("#FFD27A", (5, 4, 6, 4)),
        ("#FFD27A", (9, 6, 10, 6)),
    ]:
        draw.rectangle(box, color)
    return to_uri(png_of(image.resize((64, 64), Image.Resampling.NEAREST)))


def gradient(words, start, end, **formats):
    text = Text()
    for index, letter in enumerate(words):
        pairs = zip(bytes.fromhex(start), bytes.fromhex(end), strict=True)
        color = bytes(a + (b - a) * index // (len(words) - 1) for a, b in pairs)
        text += Text(letter, color="#" + color.hex(), **formats)
    return text


def answering(motd, **fields):
    motd = Text(motd) if isinstance(motd, str) else motd
    usual = {"address": "mc.example.org", "online": True, "condition": "running", "edition": "java"}
    usual |= {"latency_ms": 24.0, "players_online": 3, "players_max": 20}
    return Report(motd=motd.plain(), motd_text=motd, **usual | fields)


def failing(kind, message, address="mc.example.org"):
    online, condition = (None, None) if kind == "local" else (False, "down")
    error = Failure(kind, "connect", message, *message.split("; "))
    return Report(address=address, online=online, condition=condition, error=error)


MAPLE = landscape("#8CC8F0", "#E0552B")
NAMES = ["Alex", "Steve", "a_b_c", "Kai", "Noor_2011", "Sunny", "Zuri", "xX_Efe_Xx"]

SAMPLES = {
    "plain": answering("A Minecraft Server"),
    "gradient": answering(
        " " * 10
        + gradient("MAPLE HOLLOW", "FF5E3A", "FFD23F", bold=True)
        + " §8» §7Survival §8[§f1.8-26.3§8]\n"
        + " " * 16
        + "§6★ "
        + gradient("Season two is open now", "55FFC8", "7A8CFF")
        + " §6★",
        name="Maple Hollow",
        favicon=MAPLE,
        players_online=128,
        players_max=500,
    ),
    "centred": answering(
        f"{' ' * 14}§8§m{' ' * 6}§r §b§lSkyHaven §3ɴᴇᴛᴡᴏʀᴋ §8§m{' ' * 6}§r\n"
        f"{' ' * 13}§aꜱᴋʏʙʟᴏᴄᴋ §7• §eʙᴇᴅᴡᴀʀꜱ §7• §dᴘᴀʀᴋᴏᴜʀ §c❤",
        name="SkyHaven",
        favicon=landscape("#1D2B53", "#3FB8AF"),
        players_online=4821,
        players_max=10000,
        latency_ms=180.0,
    ),
    "chinese": answering(
        "§6§l枫叶谷 §r§7| §a生存 §b空岛 §d起床战争 §7[1.8-26.3]\n"
        "§e欢迎来到我们的服务器！§f한국어 日本語もOK ☀",
        name="枫叶谷服务器",
        favicon=MAPLE,
        latency_ms=320.0,
    ),
    "russian": answering(
        "§a§lЗелёный Край §7— §fвыживание без вайпов\n§eЗаходи и получи §6щедрый §eподарок, друг!",
        name="Зелёный Край",
        favicon=landscape("#BFE3FF", "#2E8B3D"),
        players_online=57,
        players_max=100,
    ),
    "bedrock": answering(
        read_text("§l§pPocket §sRealm §r§wparty §vweekend", [], bedrock=True),
        address="pe.example.org",
        edition="bedrock",
        version="1.26.50",
    ),
    "styles": answering(
        "§f§lbold§r §f§oitalic§r §f§nunderlined§r §f§mstruck§r §f§ksecret§r "
        "§c§l§o§nall§r §f§o斜体\n"
        "§7Zažít Größe, ação, Việt, Ελλάδα 🎉 שלום مرحبا",
        name="A name that is far too long to fit beside the count",
    ),
    "sleeping": answering("§7☠ Server is sleeping", condition="sleeping", favicon=MAPLE),
    "starting": answering("", condition="starting", online=False),
    "stopped": answering("§4This server is offline.", condition="stopped", online=False),
    "maintenance": answering("§cBack at noon", condition="maintenance", favicon=MAPLE),
    "dead": failing("refused", "nothing listens on 203.0.113.7:25565; is the server running?"),
    "unresolved": failing("dns", "mc.example.org has no address; check the spelling"),
    "unknown": failing("local", "this machine could not make the check: Too many open files"),
}
SAMPLES["players"] = answering(
    SAMPLES["gradient"].motd_text,
    name="Maple Hollow",
    favicon=MAPLE,
    players_online=12,
    players_max=100,
    players=tuple(Player(name) for name in NAMES),
)


def draw(name):
    return card(SAMPLES[name], players=name == "players")


if __name__ == "__main__":
    for sample in SAMPLES:
        (PICTURES / f"{sample}.png").write_bytes(draw(sample))
    README_PICTURE.write_bytes(draw("players"))
