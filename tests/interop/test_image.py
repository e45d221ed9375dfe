"""Builds the Dockerfile with Podman, and runs the programs from it as the compose files do.

No registry is needed. The base images are stand-ins under their real names, in a store of the
test's own: one has this machine's Python, and another's `java` is the stand-in game. Each
container has only its own loopback, so the tests reach it with `podman exec`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

import pingstone
from tests.support import wire
from tests.support.manual import ROOT
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServerFolder

pytestmark = pytest.mark.interop

DOCKERFILE = ROOT / "deploy/Dockerfile"
PYTHON_IMAGE = re.search(r"^FROM (\S+)", DOCKERFILE.read_text(), re.MULTILINE)[1]
JAVA_IMAGE, DOCKER_IMAGE = re.findall(r"--from=(\S+:\S+)", DOCKERFILE.read_text())
SERVICES = {
    name: service
    for path in (ROOT / "deploy/compose.yml", ROOT / "deploy/compose.supervise.yml")
    for name, service in yaml.safe_load(path.read_text())["services"].items()
}
USER = 10001
LIMITS = ("--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024")
# Wheels count on finding these in the system.
SYSTEM_LIBRARIES = r"lib(?:stdc\+\+|gcc_s|z|m|dl|rt|util|pthread|resolv)\.so\.\d+ .*=> (\S+)"


def output_of(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def write_python_root(root):
    """A file system with a shell, this Python, and the wheels that pip would fetch."""
    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    unneeded = shutil.ignore_patterns("site-packages", "test", "__pycache__", "config-*")
    shutil.copytree(library, root / library.relative_to("/"), ignore=unneeded)
    programs = [python, Path("/bin/sh"), Path(shutil.which("install"))]
    linked = output_of("ldd", *programs, *library.glob("lib-dynload/*.so"))
    libraries = re.findall(r"(/\S+) \(0x", linked)
    libraries += re.findall(SYSTEM_LIBRARIES, output_of("/sbin/ldconfig", "-p"))
    # Debian's Python keeps pip's wheel apart from its library.
    for path in {*programs, *map(Path, libraries), *Path("/usr/share/python-wheels").glob("*")}:
        (root / path.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    for folder in ("usr/local/bin", "etc", "tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "usr/local/bin/python").symlink_to(python)
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")
    (root / "etc/pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")
    wanted = (
        "--constraint",
        ROOT / "requirements-dev.txt",
        f"{ROOT}[monitor,api,socks]",
        "hatchling",
    )
    output_of(sys.executable, "-m", "pip", "download", "--dest", root / "wheels", *wanted)


def write_java_root(root):
    java = root / "opt/java/openjdk/bin/java"
    java.parent.mkdir(parents=True)
    java.write_text(f"#!/usr/local/bin/python\n{Path(GAME[-1]).read_text()}")
    java.chmod(0o755)


def write_docker_root(root):
    (root / "usr/local/bin").mkdir(parents=True)
    (root / "usr/local/bin/docker").touch()


class Podman:
    def __init__(self, folder):
        self.folder = folder
        self.command = [
            *("podman", "--root", folder / "store", "--runroot", folder / "run"),
            *("--tmpdir", folder / "tmp", "--runtime", "runc", "--storage-driver", "vfs"),
            *("--cgroup-manager", "cgroupfs", "--events-backend", "file"),
        ]

    def __call__(self, *arguments):
        return output_of(*self.command, *arguments, timeout=900)

    def succeeds(self, *arguments):
        return subprocess.run([*self.command, *arguments], capture_output=True).returncode == 0

    def import_image(self, name, write_root):
        root, archive = self.folder / "root", self.folder / "root.tar"
        write_root(root)
        with tarfile.open(archive, "w") as files:
            files.add(root, ".")
        self("import", "--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin", archive, name)
        shutil.rmtree(root)
        archive.unlink()

    def build(self, tag, *flags):
        offline = "--pull-never", "--network", "none", "--layers"
        self("build", *offline, *LIMITS, "--file", DOCKERFILE, "--tag", tag, *flags, ROOT)

    @contextmanager
    def running(self, name, image, *flags):
        """Start a service of the compose files, and give a function that runs a command in it."""
        service = SERVICES[name]
        flags += ("--cap-drop", "ALL", "--security-opt", "no-new-privileges", *LIMITS)
        flags += ("--read-only",) if service.get("read_only") else ()
        flags += tuple(f"--env={k}={v}" for k, v in service.get("environment", {}).items())
        offline = "--pull", "never", "--network", "none"
        self("run", "--detach", "--name", name, *offline, *flags, image, *service["command"])
        try:
            eventually(
                lambda: self.succeeds("exec", name, *service["healthcheck"]["test"][1:]), 120
            )
            yield lambda *command: self("exec", name, *command)
            self("stop", "--time", 60, name)
            assert self("inspect", "--format", "{{.State.ExitCode}}", name).strip() == "0"
        finally:
            subprocess.run([*self.command, "logs", name])  # pytest shows them if the test fails.
            self("rm", "--force", "--time", 0, name)


@pytest.fixture
def podman(program, tmp_path_factory):
    program("podman")
    if os.geteuid() != 0:
        pytest.skip("this needs root")
    podman = Podman(tmp_path_factory.mktemp("p"))
    try:
        podman.import_image(f"docker.io/library/{PYTHON_IMAGE}", write_python_root)
        podman.import_image(f"docker.io/library/{JAVA_IMAGE}", write_java_root)
        podman.import_image(f"docker.io/library/{DOCKER_IMAGE}", write_docker_root)
        podman.build("pingstone")
        podman.build("pingstone-java", "--target", "with-java")
        podman.build("pingstone-docker", "--target", "with-docker")
        yield podman
    finally:
        shutil.rmtree(podman.folder, ignore_errors=True)  # The store takes gigabytes.


def get(inside, url):
    code = f"import urllib.request as r; print(r.urlopen({url!r}).read().decode())"
    return inside("python", "-c", code)


def folder_of_the_user(path):
    path.mkdir(exist_ok=True)
    for each in (path, *path.iterdir()):
        os.chown(each, USER, USER)
    return path


def run_api(podman):
    with podman.running("api", "pingstone") as inside:
        assert pingstone.__version__ in inside("pingstone", "--version")
        assert inside("python", "-c", "import os; print(os.getuid())") == f"{USER}\n"
        assert "/v1/check/{address}" in get(inside, "http://127.0.0.1:8766/openapi.json")
        # Another loopback address shows that it listens on more than 127.0.0.1.
        assert "<form" in get(inside, "http://127.0.0.2:8766/")


def run_monitor(podman, folder):
    data, lists = folder_of_the_user(folder / "data"), folder_of_the_user(folder / "lists")
    (lists / "servers.txt").write_text("127.0.0.1:25565\n")
    volumes = f"--volume={data}:/data", f"--volume={lists}:/lists:ro"
    with podman.running("monitor", "pingstone", *volumes) as inside:

        def condition():
            servers = json.loads(get(inside, "http://127.0.0.1:8765/api/servers"))["servers"]
            return servers and servers[0]["condition"]

        assert eventually(condition, 120) == "down"
    assert (data / "pingstone.db").stat().st_size


def run_supervise(podman, folder):
    world = ServerFolder(folder / "world", relays=False)
    (world.path / "server.properties").write_text("server-port=25565\nonline-mode=false\n")
    volume = f"--volume={folder_of_the_user(world.path)}:/data"
    login = wire.handshake(intent=2) + wire.framed(b"\0" + wire.framed(b"player_one") + bytes(16))
    join = "import socket; s = socket.create_connection(('127.0.0.1', 25565))"
    join += f"; s.sendall({login!r}); s.recv(1)"
    with podman.running("minecraft", "pingstone-java", volume) as inside:

        def condition():
            check = "pingstone", "check", "127.0.0.1", "--json", "--wait", "60"
            return json.loads(inside(*check))["condition"]

        assert condition() == "sleeping"
        inside("python", "-c", join)
        eventually(lambda: condition() == "running", 120)
    assert world.events("saved"), "stopping the container lets the game save"


# This is one test, so that only one of pytest's workers builds the images.
def test_each_program_runs_from_the_image_and_stops_cleanly(podman, tmp_path):
    run_api(podman)
    run_monitor(podman, tmp_path)
    run_supervise(podman, tmp_path)
