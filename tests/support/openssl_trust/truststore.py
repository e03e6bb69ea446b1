"""Stands in for truststore in the processes that a test starts, so that OpenSSL judges their certificates."""

import ssl


class SSLContext(ssl.SSLContext):
    """Trusts the system's authorities, and those in the file that SSL_CERT_FILE names."""

    def __init__(self, protocol):
        self.load_default_certs()
