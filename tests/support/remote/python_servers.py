"""The FTP and S3 servers, each run as a process: python_servers.py KIND PORT FOLDER USER PASSWORD."""

import logging
import sys
from pathlib import Path


def serve_ftp(kind, port, folder, user, password):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
    from pyftpdlib.servers import FTPServer

    class Handler(TLS_FTPHandler if kind == "ftps" else FTPHandler):
        authorizer = DummyAuthorizer()
        auth_failed_timeout = 0
        unicode_errors = "surrogateescape"
        certfile = str(folder / "server.pem")
        tls_control_required = tls_data_required = True

    if kind == "old-ftp":
        Handler.proto_cmds = {name: how for name, how in Handler.proto_cmds.items() if name[:3] != "MLS"}
    Handler.authorizer.add_user(user, password, str(folder / "files"), "elradfmw")
    FTPServer(("127.0.0.1", port), Handler).serve_forever()


def serve_s3(kind, port, folder, user, password):
    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.serving import run_simple

    moto = create_backend_app("s3")

    def guarded(environ, respond):
        """moto itself lets anyone in."""
        if f"Credential={user}/" in environ.get("HTTP_AUTHORIZATION", ""):
            return moto(environ, respond)
        respond("403 Forbidden", [("Content-Type", "application/xml")])
        return [b"<Error><Code>InvalidAccessKeyId</Code></Error>"]

    certificate = (str(folder / "server.pem"),) * 2 if kind == "s3-tls" else None
    run_simple("127.0.0.1", port, guarded, threaded=True, ssl_context=certificate)


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    kind, port, folder, *login = sys.argv[1:]
    (serve_s3 if kind.startswith("s3") else serve_ftp)(kind, int(port), Path(folder), *login)
