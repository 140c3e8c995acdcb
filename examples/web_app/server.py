"""A page that enrols and verifies with <signature-capture>. Run it, and open the address that it prints."""

import argparse
import contextlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from accounts import Accounts, Refused

import sigverify as sv
from sigverify.capture import WEB_FOLDER
from sigverify.synthesis import SyntheticWriter

HERE = Path(__file__).parent
FILES = {"/": HERE / "index.html", "/page.js": HERE / "page.js", "/page.css": HERE / "page.css"}
FILES |= {f"/sigverify/{file.name}": file for file in WEB_FOLDER.glob("*.js")}
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
MAX_BODY_BYTES = 16_000_000


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def answer(self, status, body, media_type="application/json"):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        file = FILES.get(self.path.partition("?")[0])
        if file is None:
            return self.answer(404, {"error": "There is no such page."})
        return self.answer(200, file.read_bytes(), TYPES[file.suffix])

    def posted(self):
        # Another site's page cannot send this type without asking first.
        if self.headers.get_content_type() != "application/json":
            raise Refused("Send JSON.")
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 < length <= MAX_BODY_BYTES:
                raise Refused("The request is empty or too large.")
            return json.loads(self.rfile.read(length))
        except (ValueError, RecursionError):
            raise Refused("The request is not JSON.") from None

    def do_POST(self):
        try:
            match self.path, self.posted():
                case "/enroll", {"name": str(name), "signatures": list(signatures)} if is_name(name):
                    self.answer(200, self.server.accounts.enroll(name.strip(), signatures))
                case "/verify", {"name": str(name), "signature": signature, **rest} if is_name(name):
                    self.answer(200, self.server.accounts.verify(name.strip(), signature, rest.get("visit")))
                case _:
                    raise Refused("Give a name and a signature.")
        except sv.EnrollmentError as error:
            self.answer(422, {"error": error.message, "samples": error.samples})
        except (sv.FormatError, sv.QualityError, Refused) as error:
            self.answer(422, {"error": str(error)})


def is_name(text):
    return text.isprintable() and 0 < len(text.strip()) <= 100


def warm_up():
    """The first run on a machine compiles the kernels. No signer should wait for that."""
    verifier, writer = sv.Verifier(), SyntheticWriter(4)
    verifier.verify(verifier.enroll(writer.genuines(3)), writer.forgery(0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    with ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler) as server:
        print("Starting. The first run on a machine takes about 30 seconds.", flush=True)
        warm_up()
        server.accounts = Accounts()
        print(f"Open http://127.0.0.1:{server.server_port}/", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
