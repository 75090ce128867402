"""The web server of `mmaerial review`. Every address begins with a secret that is new each time."""

import hmac
import logging
import re
import secrets
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread

import psutil
import segno
import waitress
from flask import Flask, Response, abort, jsonify, request, send_file
from pydantic import BaseModel, NonNegativeInt

from mmaerial.errors import InputError, WriteError
from mmaerial.review.entries import Entry
from mmaerial.review.live import LiveReview
from mmaerial.review.pictures import OVERVIEW, THUMBNAIL
from mmaerial.review.tiles import TileCutter
from mmaerial.structures.records import validated

# Browsers keep unsent verdicts by port, so the same one is used whenever it is free.
USUAL_PORT = 8714
_LARGEST_REQUEST = 16 * 2**20
_EXPORT_EVERY_S = 1
_TILE = re.compile(r"([0-9])-([0-9]{1,6})-([0-9]{1,6})\.jpg")
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Exchange(BaseModel):
    entries: list[Entry] = []
    log: str = ""
    since: NonNegativeInt = 0


class ReviewServer:
    """Listens from the moment it is made: on loopback, or with `share` on every IPv4 interface."""

    def __init__(self, review: LiveReview, port: int | None = None, share: bool = False) -> None:
        self.review, self._stopped = review, Event()
        listener = _listen("0.0.0.0" if share else "127.0.0.1", port)
        self.address, secret = listener.getsockname(), secrets.token_urlsafe(16)
        hosts = ["127.0.0.1", *(_own_addresses() if share else [])]
        self.url, *self.team_urls = (f"http://{h}:{self.address[1]}/{secret}/" for h in hosts)
        app = make_app(review, secret, self.team_urls)
        if not share:
            app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
        # A page asks for many pictures at once, and it is no fault that they wait their turn.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = waitress.create_server(
            app,
            sockets=[listener],
            threads=16,
            connection_limit=300,
            max_request_body_size=_LARGEST_REQUEST,
        )

    def run(self) -> None:
        """Serve until Ctrl-C, and leave the exports up to date."""
        Thread(target=self._keep_exports, daemon=True).start()
        try:
            self._server.run()
        finally:
            self._stopped.set()
            self.review.write_exports()

    def _keep_exports(self) -> None:
        last_export_s = 0.0
        while not self._stopped.wait(_EXPORT_EVERY_S):
            with suppress(InputError, OSError):  # The next request meets it too, and reports it.
                self.review.write_handover()
                # Large exports take a second or more, so larger searches write them less often.
                if time.monotonic() - last_export_s > len(self.review.state.detected) / 500:
                    self.review.write_exports()
                    last_export_s = time.monotonic()


def make_app(review: LiveReview, secret: str, team_urls: Sequence[str] = ()) -> Flask:
    app, cutter = Flask(__name__, static_folder=None), TileCutter(review.folder, review.photos)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    team = [{"url": url, "code": segno.make(url).svg_data_uri(light="#fff")} for url in team_urls]

    @app.before_request
    def guard() -> Response | None:
        given = request.path.split("/")[1]
        if not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
            return _plain("Open the link that `mmaerial review` printed: it is new each time.", 403)
        if request.origin not in (None, request.host_url.rstrip("/")):
            return _plain("Only the review page may use this server.", 403)
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        # A picture's address names its content.
        is_picture = response.mimetype == "image/jpeg"
        response.headers["Cache-Control"] = "private, max-age=86400" if is_picture else "no-store"
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        return _plain(str(error), 507 if isinstance(error, WriteError | OSError) else 422)

    @app.get(f"/{secret}/")
    def page() -> str:
        return review.page(team=team)

    @app.post(f"/{secret}/entries")
    def exchange() -> Response:
        sent = validated(_Exchange, request.get_json(), "the request")
        return jsonify(review.exchange(sent.entries, sent.log, sent.since))

    @app.get(f"/{secret}/order")
    def get_learned_order() -> Response:
        return jsonify(review.get_learned_order())

    @app.get(f"/{secret}/crops/<photo>/<name>")
    def picture(photo: str, name: str) -> Response:
        image, tile = review.views.get(f"crops/{photo}"), _TILE.fullmatch(name)
        if image is None or not (tile or name in (OVERVIEW, THUMBNAIL)):
            abort(404)
        if (path := review.folder / "crops" / photo / name).is_file():
            return send_file(path, "image/jpeg")
        content = cutter.cut(image, *map(int, tile.groups())) if tile else None
        return Response(content, mimetype="image/jpeg") if content else abort(404)

    @app.get(f"/{secret}/<path:name>")
    def export(name: str) -> Response:
        content = review.export(name) or abort(404)
        content = content.encode(errors="replace") if isinstance(content, str) else content
        headers = {"Content-Disposition": f"attachment; filename={name.rpartition('/')[2]}"}
        return Response(content, headers=headers, mimetype="application/octet-stream")

    return app


def _plain(text: str, status: int) -> Response:
    return Response(text.encode(errors="replace"), status, mimetype="text/plain")


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((host, 0))
        raise InputError(f"port {port} cannot be used: {error.strerror}") from None


def _own_addresses() -> list[str]:
    """Read from the interfaces that are up: nothing is sent to find them."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    return [
        address.address
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if name in up
        and address.family == socket.AF_INET
        and not address.address.startswith("127.")
    ]
