"""Serves a folder on loopback for as long as a command runs."""

import functools, http.server, subprocess, sys, threading


class Files(http.server.SimpleHTTPRequestHandler):
    extensions_map = {"": "application/json"}

    def log_message(self, *_):
        pass


site = http.server.ThreadingHTTPServer(("127.0.0.1", 8421), functools.partial(Files, directory=sys.argv[1]))
threading.Thread(target=site.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[2:]))
