"""Results that a release pickled still load, whole."""

import pickle
import subprocess

import pytest

import pingstone
from tests.support import release, servers, wire

PICKLE_RESULTS = """
import pickle, sys, pingstone
up, down = sys.argv[1:]
results = [pingstone.status(up), pingstone.query(up), pingstone.check(up, query=True)]
results += [pingstone.check(down), pingstone.Report(address="a", online=None)]
results += [pingstone.Server("a.test", "A", "java", 3)]
results += [pingstone.errors.rejection(results[0].motd, "s")]
sys.stdout.buffer.write(pickle.dumps(results))
"""


@pytest.mark.parametrize("commit", [release.FIRST, release.LATEST])
def test_the_pickles_of_a_release(start, tmp_path, commit):
    up = start(servers.java(description="§aHi", extra=1), servers.query()).address
    command = [*release.python(tmp_path, commit), "-c", PICKLE_RESULTS, up, start().address]
    status, stat, online, down, unknown, row, error = pickle.loads(subprocess.check_output(command))
    assert (status.motd.legacy(), status.raw["extra"], status.condition) == ("§aHi", 1, "running")
    assert stat.players.names == ("player_one", "player_two") and stat.map == online.map == "world"
    assert [report.condition for report in (online, down, unknown)] == ["running", "down", None]
    assert (down.to_dict()["error"]["kind"], online.to_dict()["motd_legacy"]) == ("refused", "§aHi")
    assert row == pingstone.Server("a.test", "A", "java", 3) and error.reason == status.motd
    assert len({status, stat, online, down, unknown, row}) == 6


PICKLE_MORE = """
import pickle, sys, pingstone
bedrock, down = sys.argv[1:]
results = [pingstone.check(bedrock), pingstone.check(down), pingstone.diagnose(down)]
try:
    pingstone.status(down)
except pingstone.Error as error:
    results += [error]
sys.stdout.buffer.write(pickle.dumps(results))
"""


def test_the_pickles_of_what_the_second_release_added(start, tmp_path):
    addresses = start(udp=servers.raknet()).address, start().address
    command = [*release.python(tmp_path, release.LATEST), "-c", PICKLE_MORE, *addresses]
    bedrock, down, diagnosis, error = pickle.loads(subprocess.check_output(command))
    assert (bedrock.via, bedrock.checked_at, bedrock.raw) == ("raknet", None, None)
    assert down.error.cause == down.error.message == error.message == str(error)
    assert diagnosis.findings
    assert isinstance(error, ConnectionRefusedError)


def test_results_with_the_new_fields_pickle_and_hash(start):
    address = start(udp=servers.raknet(wire.BEDROCK_TEXT)).address
    row = pingstone.Server(address, data={"id": [7]})
    [report] = pingstone.check_many([row])
    assert report.data == {"id": [7]}
    for value in (row, report, pingstone.parse_address("id@a.test")):
        assert pickle.loads(pickle.dumps(value)) in {value}
