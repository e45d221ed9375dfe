"""How alerts reach each recipient, through apprise, and how they outlive a restart."""

import json
import threading
from contextlib import ExitStack, closing, contextmanager
from email.utils import formatdate
from hashlib import sha256
from time import time

import pytest

from pingstone.apps.monitor.alerts.alert import Alert
from pingstone.apps.monitor.alerts.channel import ChannelContext
from pingstone.apps.monitor.alerts.destination import Destination
from pingstone.apps.monitor.alerts.discord_webhook import parse_webhook
from pingstone.apps.monitor.alerts.notifier import Notifier
from pingstone.apps.monitor.alerts.recipients import read_recipients
from pingstone.apps.monitor.storage.outbox import Message
from pingstone.apps.monitor.storage.writer import HistoryWriter
from tests.support.history import sql
from tests.support.servers import eventually
from tests.support.webhook import http_service, webhook

TOKEN = "a" * 64
PHONES = "15551230001/15551230002/15551230003"


def alert(kind="down", subject="A", **fields):
    return Alert(kind, time(), subject, f"is {kind}", server=subject, **fields)


@contextmanager
def running(path, *urls):
    """A notifier that is opened, stored and closed as the recorder does it."""
    notifier = Notifier(read_recipients(urls))
    with closing(HistoryWriter(path / "db")) as writer:
        notifier.open(ChannelContext(writer, dict, time, lambda: None))
        notifier.drop_orphans()
        notifier.start()
        notifier.release()

        def tell(*alerts):
            writer.outbox.add(notifier.add(alerts))
            notifier.release()

        notifier.tell = tell
        yield notifier
        notifier.close()
        notifier.store()


@pytest.fixture
def ntfy():
    """Takes messages for every topic but those that are `broken`."""

    def answer(call):
        message = json.loads(call.body)
        if message["topic"] in server.broken:
            return 403, {}, b"{}"
        server.topics.setdefault(message["topic"], []).extend(message["message"].splitlines())
        return 200, {}, b"{}"

    with http_service(answer) as server:
        server.topics, server.broken = {}, {"bad"}
        server.url = f"ntfy://{server.address}/good/bad"
        yield server


def test_a_failing_recipient_neither_blocks_nor_repeats_anothers_alerts(ntfy, tmp_path):
    with running(tmp_path, ntfy.url) as notifier:
        notifier.tell(alert("down"))
        eventually(lambda: notifier.trouble and ntfy.topics)
        notifier.tell(alert("up"))
        eventually(lambda: ntfy.topics["good"][1:])
        assert "of --notify number 1 is not taking alerts" in notifier.trouble.message
    ntfy.broken = ()
    with running(tmp_path, ntfy.url):
        eventually(lambda: "bad" in ntfy.topics)
    assert ntfy.topics == {"good": ["A is down", "A is up"], "bad": ["A is down", "A is up"]}


def test_what_format_2_kept_for_a_whole_url_reaches_each_recipient_once(ntfy, tmp_path, caplog):
    key = sha256(f"0 {ntfy.url}".encode()).hexdigest()[:32]
    with closing(HistoryWriter(tmp_path / "db")) as writer:
        writer.outbox.add([Message(key, time(), "down", "A\tis down")])
    for ntfy.broken in ({"bad"}, (), ()):
        with running(tmp_path, ntfy.url):
            eventually(lambda: len(ntfy.topics) == 2 - len(ntfy.broken))
    assert ntfy.topics == {"good": ["A is down"], "bad": ["A is down"]}
    assert "dropped" not in caplog.text


def test_many_hung_services_do_not_hold_up_another(tmp_path):
    answer_now = threading.Event()
    with ExitStack() as stack:
        hung = stack.enter_context(http_service(lambda _: answer_now.wait() and (200, {}, b"")))
        good = stack.enter_context(webhook())
        urls = [f"json://{hung.address}/{number}?rto=600" for number in range(40)]
        notifier = stack.enter_context(running(tmp_path, *urls, good.url))
        stack.callback(answer_now.set)
        notifier.tell(alert())
        eventually(lambda: len(hung.calls) == 40 and good.messages)


@pytest.mark.parametrize(
    ("url", "recipients"),
    [
        ("ntfy://a.test/one", 1),
        ("ntfy://a.test/one?to=two,three&tags=x,y,z&retry=2", 3),
        ("ntfy://one/two?mode=cloud", 2),
        ("tgram://123456789:abcdefg_hijklmnop/1/2", 2),
        (f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/{PHONES}", 3),
        ("slack://xoxb-1234-1234-abc124/#one/#two/@three", 3),
        ("mailto://u:p@a.test?to=x@a.test,y@a.test", 2),
        ("mailto://u:p@a.test/X:x@a.test/y@a.test?cc=c@a.test,d@a.test", 2),
        ("matrix://u:p@a.test/#one/#two", 2),
        (f"signal://a.test/15551230000/{PHONES}?batch=yes", 1),
        ("json://a.test/one, json://a.test/two", 2),
    ],
)
def test_a_url_is_split_into_its_recipients(url, recipients, caplog):
    found = read_recipients([url])
    assert len({each.service.url() for each in found}) == recipients
    assert len({each.key for each in found}) == len(found) == recipients and not caplog.text


@pytest.mark.parametrize(
    ("status", "retry_after", "pause"),
    [
        (429, "120", 120),
        (503, "7", 7),
        (429, lambda: formatdate(time() + 3000, usegmt=True), pytest.approx(3000, abs=100)),
        (429, "1e99", 86_400),
        (429, "nan", 2),
        (429, "-5", 2),
        (429, "Thu, 01 Jan 99999999999 00:00:00 GMT", 2),
        (200, "120", 0),
    ],
)
@pytest.mark.parametrize("url", ["json://{}/", "ntfy://{}/topic", "gotify://{}/token"])
def test_retry_after_is_honoured_whatever_the_service(url, status, retry_after, pause):
    headers = {"Retry-After": retry_after() if callable(retry_after) else retry_after}
    with http_service(lambda _: (status, headers, b"{}")) as service:
        destination = Destination(*read_recipients([url.format(service.address)]))
        destination.add([alert()])
        destination.release()
        assert destination.send_next() == pause and len(service.calls) == 1


@pytest.mark.parametrize("spelling", ["thread", "thread_id"])
@pytest.mark.parametrize(
    "base",
    [
        "discord://",
        "discord://Bot@",
        "https://discord.com/api/webhooks/",
        "https://ptb.discord.com/api/v10/webhooks/",
    ],
)
def test_both_flags_take_both_spellings_of_a_thread(base, spelling):
    url = f"{base}{'1' * 19}/{TOKEN}?wait=true&{spelling}=77"
    assert parse_webhook(url).thread_id == "77"
    (recipient,) = read_recipients([url])
    with http_service(lambda _: (204, {}, b"")) as discord:
        recipient.service.notify_url = f"http://{discord.address}"
        assert recipient.send("A is down", "failure").is_taken
    assert [call.path for call in discord.calls] == [f"/{'1' * 19}/{TOKEN}?thread_id=77"]


def heard_by(tmp_path, tags, *alerts):
    """The lines that each URL gets, when it is given with each of its tags."""
    with ExitStack() as stack:
        hooks = {spelled: stack.enter_context(webhook()) for spelled in tags}
        urls = [f"{tag}{hook.url}?rto=60" for key, hook in hooks.items() for tag in key.split("|")]
        with running(tmp_path, *urls) as notifier:
            notifier.tell(*alerts)
            eventually(lambda: notifier.store() or not waiting_in(tmp_path))
        return ["\n".join(hook.messages).splitlines() for hook in hooks.values()]


def waiting_in(path):
    return sql(path / "db", "SELECT * FROM outbox")


def test_tags_send_a_rows_alerts_to_its_own_people_once(tmp_path):
    alerts = [
        alert("down", "A", tags=("Build", "ops")),
        alert("down", "B", tags=("ops",)),
        alert("down", "C"),
        alert("trouble", "We"),
    ]
    assert heard_by(tmp_path, ["", "build=", "OPS=|build=", "x,ops=", "x="], *alerts) == [
        ["A is down", "B is down", "C is down", "We is trouble"],
        ["A is down"],
        ["A is down", "B is down"],
        ["A is down", "B is down"],
        [],
    ]


def test_the_monitors_own_trouble_goes_to_all_if_every_url_has_a_tag(tmp_path):
    heard = heard_by(tmp_path, ["a=", "b="], alert("trouble", "We"))
    assert heard == [["We is trouble"]] * 2


@pytest.mark.parametrize("value", ["", "ops=", "ops=nope://s3cret", "s3cret"])
def test_a_bad_value_is_refused_without_being_quoted(value):
    with pytest.raises(ValueError, match="--notify number 2") as refused:
        read_recipients(["json://a.test", value])
    assert "s3cret" not in str(refused.value)


def test_a_recipient_that_was_away_gets_only_the_latest_reminder():
    destination = Destination(*read_recipients(["json://a.test"]))
    alerts = [alert("down"), alert("reminder"), alert("reminder", "B"), alert("reminder")]
    for each in alerts:
        destination.add([each])
    assert destination.waiting() == [alerts[0], *alerts[2:]]


def test_a_proxy_still_leads_after_a_restart(tmp_path):
    with webhook() as hook:
        hook.works = False
        with running(tmp_path, hook.url) as notifier:
            notifier.tell(alert(subject="Lobby", behind=("Proxy",)), alert(subject="Proxy"))
        hook.works = True
        with running(tmp_path, hook.url):
            (message,) = eventually(lambda: hook.messages)
    assert message.startswith("Proxy is down, with 1 server behind it:")
