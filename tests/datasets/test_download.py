import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mmaerial.datasets.download import SOURCES, download
from mmaerial.datasets.vedai import VEDAIDataset
from mmaerial.errors import InputError
from tests.helpers import run_python


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = served.files.get(self.path[1:])
            if body is None:
                return self.send_error(404)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            served.starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body) - start))
            self.end_headers()
            self.wfile.write(body[start : served.cut_at])

    served = HTTPServer(("127.0.0.1", 0), Handler)
    served.files, served.starts, served.cut_at = {}, [], None
    served.url = f"http://127.0.0.1:{served.server_port}"
    threading.Thread(target=served.serve_forever, args=(0.05,)).start()
    yield served
    served.shutdown()
    served.server_close()


def tar_of(name):
    stream, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = 4
    with tarfile.open(fileobj=stream, mode="w") as tar:
        tar.addfile(member, io.BytesIO(b"data"))
    return stream.getvalue()


def zip_of(*names):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as zipped:
        for name in names:
            zipped.writestr(name, "data")
    return stream.getvalue()


def test_vedai_parts_are_joined_and_unpacked(server, tmp_path):
    for size, parts in ((512, 2), (1024, 5)):
        server.files[f"Annotations{size}.tar"] = tar_of(f"Annotations{size}/a")
        whole = tar_of(f"Vehicules{size}/a")
        step = len(whole) // parts
        server.files |= {
            f"Vehicules{size}.tar.00{n + 1}": whole[n * step :][:step] for n in range(parts)
        }
    result = run_python(
        "tools/data/download.py", "vedai", "--out", tmp_path, "--base-url", server.url
    )
    assert result.returncode == 0, result.stderr
    assert [path.read_text() for path in tmp_path.glob("*/a")] == ["data"] * 4
    assert not list(tmp_path.glob("[AV]*.tar*"))


def test_a_download_of_real_vedai_files_is_ready_to_train_on(server, tmp_path, real_data):
    for archive in SOURCES["vedai"][1]:
        stream, name = io.BytesIO(), archive.name.removesuffix(".tar")
        with tarfile.open(fileobj=stream, mode="w") as tar:
            tar.add(real_data("vedai") / name, name)
        content = stream.getvalue()
        step = -(-len(content) // max(archive.parts, 1))
        suffixes = [f".00{number + 1}" for number in range(archive.parts)] or [""]
        for index, suffix in enumerate(suffixes):
            server.files[archive.name + suffix] = content[index * step : (index + 1) * step]
    download("vedai", tmp_path, server.url)
    for options in ({"split": "train"}, {"split": "test", "fold": 1}):
        source, copy = (
            VEDAIDataset(data_root=str(d), **options) for d in (real_data("vedai"), tmp_path)
        )
        assert len(copy) == len(source) > 0
        assert copy.get_data_info(-1)["instances"] == source.get_data_info(-1)["instances"]


@pytest.mark.parametrize(
    ("name", "archive"), [("oirds", "OIRDS_v1_0.zip"), ("heridal-official", "heridal.zip")]
)
def test_a_broken_download_continues(server, tmp_path, name, archive):
    server.files[archive], server.cut_at = zip_of("set/a"), 50
    with pytest.raises(InputError, match="again to continue"):
        download(name, tmp_path, server.url)
    server.cut_at = None
    for _ in range(2):
        download(name, tmp_path, server.url)
    assert (tmp_path / "set" / "a").read_text() == "data" and server.starts == [0, 49]


@pytest.mark.parametrize(("name", "kept"), [("hit-uav", "rotate_xml"), ("isaid", "valid")])
def test_a_github_archive_loses_its_top_folder(server, tmp_path, name, kept):
    server.files[SOURCES[name][1][0].name] = zip_of(f"repo-1/{kept}/a/b", "repo-1/other/c")
    download(name, tmp_path, server.url)
    assert (tmp_path / kept / "a" / "b").read_text() == "data"
    assert [path.name for path in tmp_path.glob("[!.]*")] == [kept]


def test_a_wrong_checksum_is_an_error(server, tmp_path):
    server.files["heridal_keras_retinanet_voc.zip"] = zip_of("a")
    with pytest.raises(InputError, match="checksum"):
        download("heridal", tmp_path, server.url)


def test_archives_unpack_only_inside_their_folder(server, tmp_path):
    server.files = {
        "Annotations512.tar": tar_of("../outside"),
        "OIRDS_v1_0.zip": zip_of("../outside"),
    }
    with pytest.raises(InputError, match="cannot be unpacked"):
        download("vedai", tmp_path / "data", server.url)
    download("oirds", tmp_path / "data", server.url)
    assert not (tmp_path / "outside").exists()
