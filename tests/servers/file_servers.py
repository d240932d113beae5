"""Real servers of files on loopback, and a proxy that makes one misbehave."""

import http.client
import os
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import paramiko

from tests.servers.programs import INSTALLED, Program

_NO_GIT_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class FileServer(Program):
    def set_up(self):
        self.files = self.folder / "files"
        self.files.mkdir()

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Rclone(FileServer):
    """Serves `files` as s3, sftp or http, to the user ana."""

    def __init__(self, protocol):
        self.protocol = protocol

    def set_up(self):
        super().set_up()
        if self.protocol == "sftp":
            key = paramiko.ECDSAKey.generate()
            key.write_private_key_file(self.folder / "host_key")
            self.host_key = key.fingerprint

    def command(self):
        program = shutil.which("rclone", path=INSTALLED / "rclone/bin") or shutil.which("rclone")
        assert program, "Run .ci/install-servers."
        login = ["--user", "ana", "--pass", self.password]
        own = {
            "s3": ["--auth-key", f"ana,{self.password}"],
            "sftp": [*login, "--key", "host_key", "--authorized-keys", ""],
            "http": login,
        }
        shared = f"--addr 127.0.0.1:{self.port} --dir-cache-time 0s --config {os.devnull}"
        return [program, "serve", self.protocol, "files", *shared.split(), *own[self.protocol]]


class GitDaemon(FileServer):
    def command(self):
        # Not through `git`, whose child would outlive it.
        daemon = f"{git(self.folder, '--exec-path').strip()}/git-daemon"
        options = f"--export-all --reuseaddr --listen=127.0.0.1 --port={self.port}"
        return [daemon, f"--base-path={self.files}", *options.split()]


def git(folder, *arguments):
    author = "-c", "user.name=Ana", "-c", "user.email=ana@example.com"
    command, environment = ["git", *author, *arguments], os.environ | _NO_GIT_CONFIG
    return subprocess.check_output(command, cwd=folder, env=environment, errors="replace")


class Proxy(ThreadingHTTPServer):
    """Records each request. `interfere` may return a status, headers and a body to send instead."""

    def __init__(self, forward):
        super().__init__(("127.0.0.1", 0), _Forwarding)
        self.url, self.forward = f"http://127.0.0.1:{self.server_port}", forward
        self.requests, self.interfere = [], lambda request: None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def downloads(self):
        """Since the last call."""
        asked, self.requests = self.requests, []
        return sorted(path for method, path in asked if method == "GET")


def to_port(port):
    def forward(request):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(request.command, request.path, headers=dict(request.headers))
        with connection.getresponse() as reply:
            return reply.status, dict(reply.headers), reply.read()

    return forward


def to_git(folder):
    """Runs git's own HTTP server, which is a CGI program."""

    def forward(request):
        path, _, query = request.path.partition("?")
        environment = {
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        sent = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        output = subprocess.check_output(
            ["git", "http-backend"], input=sent, env=os.environ | environment
        )
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, body

    return forward


class _Forwarding(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        status, headers, body = self.server.interfere(self) or self.server.forward(self)
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_GET  # noqa: N815
