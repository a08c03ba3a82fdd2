"""A stand-in on loopback for S3, and for the services that hand out AWS credentials.

aws-c-auth reaches STS and SSO only on port 443, so this server is also the HTTPS proxy, and answers
the tunnels itself. It checks which key signed a request; SeaweedFS checks signatures elsewhere.
"""

import json
import re
import ssl
import threading
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from faulty_server import ShardHandler, ShardServer
from servers import make_certificate

ROLE = "arn:aws:iam::123456789012:role/reader"
TOKEN = "open-sesame"  # What each provider wants to be shown.
IMDS_ROLES = "/latest/meta-data/iam/security-credentials/"


class _Handler(ShardHandler):
    def answer(self, status, text):
        body = b"" if self.command == "HEAD" else text.encode()
        self.reply(status, len(body))
        self.wfile.write(body)

    def deny(self, status, code):
        self.server.denials.append(code)
        self.answer(status, f"<Error><Code>{code}</Code></Error>")

    def hand_out(self, is_allowed, encode):
        self.server.asked_for_keys += 1
        self.server.providers_answer.wait()
        if is_allowed and self.server.gives_keys:
            return self.answer(200, encode(self.server.new_keys()))
        self.answer(403, "{}")

    def do_CONNECT(self):
        self.reply(200, 0)
        self.request = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.close_connection = False

    def do_PUT(self):
        self.server.asked_for_keys += 1
        self.server.providers_answer.wait()
        self.answer(200 if self.path == "/latest/api/token" else 404, TOKEN)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        (action,) = form["Action"]
        proof = form.get("WebIdentityToken") == [TOKEN] or self.signing_key() == "SOURCE"

        def encode(keys):
            fields = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
            user = f"<AssumedRoleUser><Arn>{ROLE}</Arn></AssumedRoleUser>"
            result = f"<{action}Result><Credentials>{fields}</Credentials>{user}</{action}Result>"
            return f"<{action}Response>{result}</{action}Response>"

        self.hand_out(proof and form["RoleArn"] == [ROLE], encode)

    def do_GET(self):
        def as_json(keys):
            return json.dumps(keys | {"Version": 1, "Token": keys["SessionToken"]})

        def for_sso(keys):
            fields = {name[0].lower() + name[1:]: value for name, value in keys.items()}
            fields["expiration"] = int(time.time() + self.server.key_life) * 1000
            return json.dumps({"roleCredentials": fields})

        path = urlsplit(self.path).path
        if path == IMDS_ROLES:
            return self.answer(200, "reader")
        for provider, header, encode in [
            (f"{IMDS_ROLES}reader", "x-aws-ec2-metadata-token", as_json),
            ("/keys", "Authorization", as_json),
            ("/federation/credentials", "x-amz-sso_bearer_token", for_sso),
        ]:
            if path == provider:
                return self.hand_out(self.headers[header] == TOKEN, encode)
        self.serve_object()

    def signing_key(self):
        found = re.search(r"Credential=(\w+)/", self.headers.get("Authorization", ""))
        return found and found[1]

    def serve_object(self):
        if host := re.fullmatch(r"(\w+)\.localhost:\d+", self.headers["Host"]):
            self.path = f"/{host[1]}{self.path}"
            self.server.buckets_in_host.add(host[1])
        bucket, key = self.path.split("/")[1], self.signing_key()
        self.server.on_object(self.path)
        if key in self.server.expired:
            return self.deny(*self.server.answer_to_expired)
        is_known = key and self.headers["x-amz-security-token"] == f"token-of-{key}"
        pays = self.headers["x-amz-request-payer"] == "requester"
        if (bucket != "public" and not is_known) or (bucket == "paid" and not pays):
            return self.deny(403, "AccessDenied")
        self.server.used.add(key)
        if "list-type=2" not in self.path:
            return super().do_GET()
        names = sorted(path.name for path in (self.server.root / bucket).iterdir())
        entries = "".join(f"<Contents><Key>{name}</Key></Contents>" for name in names)
        self.answer(200, f"<ListBucketResult>{entries}</ListBucketResult>")


class AwsServer(ShardServer):
    """Each folder of `root` is a bucket. Anyone may read `public`, and `paid` is requester-pays."""

    def __init__(self, root, work):
        super().__init__(root)
        self.RequestHandlerClass = _Handler
        make_certificate(work)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(work / "cert.pem", work / "key.pem")
        self.key_life = 3600  # What the keys say of themselves. Only `expired` ones are refused.
        self.answer_to_expired = (400, "ExpiredToken")
        self.gives_keys = True
        self.providers_answer = threading.Event()  # While it is clear, the providers hang.
        self.providers_answer.set()
        self.on_object = lambda _path: None
        self.asked_for_keys = 0
        self.issued, self.denials = [], []
        self.expired, self.used, self.buckets_in_host = set(), set(), set()
        # Every address that the library could ask leads here.
        self.env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url,
            "AWS_ENDPOINT_URL_STS": "127.0.0.1",
            "AWS_ENDPOINT_URL_SSO": "127.0.0.1",
            "https_proxy": self.url,
            "AWS_CA_BUNDLE": str(work / "cert.pem"),
        }

    def __exit__(self, *_):
        self.providers_answer.set()
        super().__exit__()

    def new_keys(self):
        key = f"KEY{time.monotonic_ns()}"
        self.issued.append(key)
        expiry = datetime.fromtimestamp(int(time.time() + self.key_life), UTC)
        return {
            "AccessKeyId": key,
            "SecretAccessKey": "hunter2",
            "SessionToken": f"token-of-{key}",
            "Expiration": expiry.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
