"""A monitor of an earlier release is stopped, and this one carries on with its database."""

import pytest

from pingstone.apps.monitor.storage import files
from tests.support import release, servers, wire
from tests.support.history import sql
from tests.support.servers import eventually
from tests.support.webhook import webhook

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.parametrize(("commit", "format_"), [(release.FIRST, 1), (release.LATEST, 2)])
def test_the_release_leaves_a_history_that_opens_whole(
    daemon, start, tmp_path, ending, commit, format_
):
    """After `kill`, all of the history is still in the write-ahead log."""
    steady = start(servers.java(favicon=wire.data_uri(wire.image())))
    shaky = start(lambda peer: (servers.java() if shaky.is_up else servers.hangs_up)(peer))
    shaky.is_up = False
    listed, db = tmp_path / "list.csv", tmp_path / "history.db"
    listed.write_text(f"name,address\nSteady,{steady.address}\nShaky,{shaky.address}\n")
    with webhook() as destination:
        command = ["monitor", listed, "--db", db, "--port", 0, "--interval", 0.2]
        command += ["--notify", destination.url, "--notify-after", 1]
        old = daemon(*command, program=[*release.python(tmp_path, commit), "-m", "pingstone"])
        eventually(lambda: destination.messages and sql(db, "SELECT * FROM outages"), 60)
        eventually(lambda: sql(db, "SELECT * FROM icons"))
        ids = [server["id"] for server in old.json("/api/servers")["servers"]]
        points = old.json(f"/api/servers/{ids[0]}/history")["points"]
        (outage,) = old.json(f"/api/servers/{ids[1]}/outages")["outages"]
        getattr(old.process, ending)()
        old.process.wait()
        assert files.version_of(db) == format_

        shaky.is_up = True
        new = daemon(*command)
        eventually(lambda: "up again" in destination.messages[-1], 60)
        assert len(destination.messages) == 2

    assert [server["id"] for server in new.json("/api/servers")["servers"]] == ids
    kept = new.json(f"/api/servers/{ids[0]}/history")["points"]
    # Earlier formats gave a check no seconds of its own.
    points = [{k: v for k, v in each.items() if not k.endswith("_seconds")} for each in points]
    assert points and all(a.items() <= b.items() for a, b in zip(points, kept, strict=False))
    assert len(kept) >= len(points)
    (ended,) = new.json(f"/api/servers/{ids[1]}/outages")["outages"]
    assert (ended["start"], ended["kind"]) == (outage["start"], "closed") and ended["end"]
    assert new.get(f"/api/servers/{ids[0]}/icon.png")[1] == wire.image()
    assert new.json("/health")["storage_healthy"]
    new.stop()
    in_days = sql(db, "SELECT sum(counts), sum(players_sum) FROM rollups WHERE width = 86400")
    assert in_days == sql(db, "SELECT count(players), sum(players) FROM checks")
