"""The crew's page on a voyage's ship. The test syncs it, so nothing happens in the background."""

from contextlib import contextmanager
from threading import Thread

from werkzeug.serving import make_server

from towline.vessel.crew.app import create_app
from towline.vessel.crew.background import BackgroundSync


@contextmanager
def served(ship):
    path = ship.db.path
    server = make_server("127.0.0.1", 0, create_app(path, BackgroundSync(path, None, 900)), threaded=True)
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def click(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def fill(within, fields):
    for label, text in fields.items():
        within.get_by_label(label, exact=True).last.fill(text)


def pick(page, label, *files):
    """Each is a name and its bytes."""
    kinds = {"jpg": "image/jpeg"}
    given = [{"name": name, "mimeType": kinds.get(name[-3:], "text/plain"), "buffer": data} for name, data in files]
    page.get_by_label(label).set_input_files(given)
