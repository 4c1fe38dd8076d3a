import hashlib
import http.server
import io
import json
import os
import shutil
import ssl
import subprocess
import threading

import numpy as np
import pytest

import pytfjs as tf


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        """A file is its bytes, a URL to redirect to, or a status to answer with."""
        path = self.path.partition("?")[0].lstrip("/")
        content = self.server.files.get(path) or 404
        tag = hashlib.md5(repr(content).encode()).hexdigest()
        status = {bytes: 200, str: 302}.get(type(content), content)
        if status == 200 and self.headers["If-None-Match"] == tag:
            status = 304
        self.server.log.append((self.path, status, self.headers["X-Key"]))
        body = content if status == 200 else b""
        self.send_response(status)
        self.send_header(*(("Location", content) if status == 302 else ("ETag", tag)))
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.connection.sendall(body[:-1] if path in self.server.cut_off else body)

    def do_POST(self):
        self.server.log.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200 if self.path == "/upload" else 403)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class DatedFiles(http.server.SimpleHTTPRequestHandler):
    """What `python -m http.server` does: it gives dates, and no ETags."""

    def log_request(self, status):
        self.server.log.append((self.command, status))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTFJS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(files, handler=Handler, tls=None):
        server = http.server.HTTPServer(("127.0.0.1", 0), handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.files, server.log, server.cut_off = files, [], set()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/"
        server.stop = lambda: (server.shutdown(), server.server_close())
        server.handle_error = lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.stop()


def model_files(a=1, b=2):
    manifest = [{"paths": ["a", "b"], "weights": [{"name": "w", "shape": [2], "dtype": "int32"}]}]
    document = json.dumps({"modelTopology": {"node": []}, "weightsManifest": manifest}).encode()
    return {"model.json": document, "a": np.int32(a).tobytes(), "b": np.int32(b).tobytes()}


def weight_of(source):
    return tf.io.load_weights(source)["w"].array()


def test_a_url_may_name_the_json_its_folder_or_a_zip(serve):
    zipped = tf.io.write_artifacts(tf.io.read_artifacts(model_files()), io.BytesIO()).getvalue()
    server = serve({**model_files(), "m.zip": zipped, "metadata.json": b"{}"})
    assert [weight_of(server.url + name) for name in ("model.json", "", "m.zip")] == [[1, 2]] * 3
    assert tf.io.read_artifacts(server.url).side_files == {"metadata.json": b"{}"}


def test_only_changed_files_are_downloaded_again(serve):
    server = serve(model_files())
    weight_of(server.url)
    server.files, server.log = model_files(b=3), []
    assert weight_of(server.url) == [1, 3]
    assert [path for path, status, _ in server.log if status == 200] == ["/b"]


def test_an_older_model_in_the_place_of_a_newer_is_seen(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = serve({}, DatedFiles)
    for date in (2000, 1000):
        for name, content in model_files(b=date).items():
            (tmp_path / name).write_bytes(content)
            os.utime(name, (date, date))
        assert weight_of(server.url) == [1, date]
    server.log.clear()
    assert weight_of(server.url) == [1, 1000]
    assert ("GET", 200) not in server.log


@pytest.mark.skipif(not shutil.which("openssl"), reason="it makes the certificate")
def test_https_needs_a_certificate_that_is_trusted(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    url = serve(model_files(), tls=tls).url
    with pytest.raises(tf.ModelError, match="certificate verify failed"):
        weight_of(url)
    monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
    assert weight_of(url) == [1, 2]


def test_a_side_file_that_fails_to_arrive_is_not_taken_for_absent(serve):
    server = serve({**model_files(), "metadata.json": 403})
    assert tf.models.recipe_of(tf.io.read_artifacts(server.url)) == tf.models.Recipe()
    server.files["model_meta.json"] = 503
    artifacts = tf.io.read_artifacts(server.url)
    with pytest.raises(tf.ModelError, match=r"model_meta\.json: the server answered 503"):
        tf.models.recipe_of(artifacts)


def test_a_damaged_cache_heals(serve, tmp_path):
    server = serve(model_files())
    weight_of(server.url)
    for path in (tmp_path / "cache/downloads").iterdir():
        if path.suffix != ".json":
            path.write_bytes(bytes(4))
    assert weight_of(server.url) == [1, 2]


def test_offline_the_last_whole_download_is_used(serve):
    server = serve(model_files())
    weight_of(server.url)
    server.files, server.cut_off = model_files(5, 6), {"b"}
    with pytest.raises(tf.ModelError, match="/b: the transfer failed"):
        weight_of(server.url)
    server.stop()
    with pytest.warns(UserWarning, match="cannot connect.*using the last download"):
        artifacts = tf.io.read_artifacts(server.url)
    assert (artifacts.weights["w"].tolist(), artifacts.side_file_error) == ([1, 2], None)
    with pytest.raises(tf.ModelError, match=r"other\.json: cannot connect"):
        weight_of(server.url + "other.json")


def test_a_cache_that_cannot_be_written_is_done_without(serve, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert weight_of(serve(model_files()).url) == [1, 2]


def test_a_user_without_a_home_can_download(serve, monkeypatch):
    def no_home(*names, **options):
        raise RuntimeError("Could not determine home directory.")

    url = serve(model_files()).url
    monkeypatch.delenv("PYTFJS_CACHE_DIR")
    monkeypatch.setattr("platformdirs.user_cache_path", no_home)
    assert weight_of(url) == [1, 2]


def test_the_query_goes_to_each_shard_and_into_no_message(serve):
    server = serve({**model_files(), "b": None})
    with pytest.raises(tf.ModelError, match="/b: the server answered 404") as error:
        weight_of(server.url + "model.json?token=secret")
    assert ("/b?token=secret", 404, None) in server.log
    assert "secret" not in str(error.value)


def test_credentials_reach_no_other_host(serve):
    other = serve(model_files())
    home = serve({**model_files(), "b": other.url + "b"})
    url, headers = home.url + "model.json?token=secret", {"X-Key": "secret"}
    assert weight_of(tf.io.http(url, headers=headers)) == [1, 2]
    assert weight_of(tf.io.http(url, headers=headers, weight_path_prefix=other.url)) == [1, 2]
    assert {key for _, _, key in home.log} == {"secret"}
    assert len(other.log) == 3
    assert "secret" not in str(other.log)


def test_a_server_cannot_redirect_to_a_local_file(serve, tmp_path):
    (tmp_path / "b").write_bytes(bytes(4))
    with pytest.raises(tf.ModelError, match="/b: the transfer failed"):
        weight_of(serve({**model_files(), "b": (tmp_path / "b").as_uri()}).url)


def test_a_download_far_beyond_the_weights_is_stopped(serve, tmp_path):
    with pytest.raises(tf.ModelError, match="far larger"):
        weight_of(serve({**model_files(), "b": b"0" * (9 << 20)}).url)
    assert not list(tmp_path.rglob("*.part"))


def test_progress_is_reported_and_shards_may_be_renamed(serve):
    server, fractions = serve(model_files()), []
    swapped = {"a": server.url + "b", "b": server.url + "a"}
    source = tf.io.http(server.url, on_progress=fractions.append, weight_url_converter=swapped.get)
    assert weight_of(source) == [2, 1]
    assert fractions == [0.5, 1]


def test_a_terminal_gets_a_progress_bar(serve, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    weight_of(serve(model_files()).url)
    assert "8/8 bytes" in capsys.readouterr().err


def test_saving_to_a_url_posts_the_form_of_tfjs(serve):
    server, artifacts = serve({}), tf.io.read_artifacts(model_files())
    tf.io.write_artifacts(artifacts, server.url + "upload")
    assert b'"paths": ["./model.weights.bin"]' in server.log[0]
    assert b"\r\n\r\n\1\0\0\0\2\0\0\0\r\n" in server.log[0]
    with pytest.raises(OSError, match="403"):
        tf.io.write_artifacts(artifacts, server.url)


def test_a_table_may_be_at_a_url(serve):
    url = serve({"t.csv": b"a,b\n1,x\n"}).url + "t.csv"
    assert tf.data.csv(url).to_array() == [{"a": 1, "b": "x"}]


def test_a_loader_takes_the_options_of_a_url_and_of_nothing_else(serve, tmp_path):
    server, fractions = serve(model_files()), []
    tf.io.read_artifacts(server.url, on_progress=fractions.append)
    assert fractions[-1] == 1
    with pytest.raises(TypeError, match="only a model's URL takes options, such as from_tfhub"):
        tf.load_graph_model(tmp_path, from_tfhub=True)
