"""The installer puts this in each version's venv.

A Python that is not Debian's brings its own certificate authorities, which neither apt nor
update-ca-certificates would ever change.
"""

import os

os.environ.setdefault("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
