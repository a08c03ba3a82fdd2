"""Real servers, on loopback."""

import contextlib
import json
import os
import shutil
import subprocess
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from tools.jobs import Job, free_port, is_listening, wait_for

LOGIN = "reader:open-sesame"
S3_KEY, S3_SECRET = "TESTKEY", "test/secret+value"

NGINX_CONF = """
user root root; daemon off; master_process off; pid {work}/nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
  uwsgi_temp_path {work}; scgi_temp_path {work};
  server {{
    listen 127.0.0.1:{port};
    listen 127.0.0.1:{tls_port} ssl;
    ssl_certificate {work}/cert.pem; ssl_certificate_key {work}/key.pem;
    location / {{ root {root}; }}
    location /whole/ {{ alias {root}/; max_ranges 0; }}
    location /chunked/ {{ alias {root}/; ssi on; ssi_types *; }}
    location ~ ^/moved/(.*) {{ return 302 /$1; }}
    location /private/ {{
      alias {root}/; auth_basic shards; auth_basic_user_file {work}/users;
    }}
    location /signed/ {{
      alias {root}/;
      if ($arg_token != "open-sesame") {{ return 403; }}
      if ($request_method != GET) {{ return 403; }}
    }}
  }}
}}
"""


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def make_certificate(work):
    """Writes cert.pem and key.pem, for 127.0.0.1."""
    require("openssl")
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            "key.pem",
            "-out",
            "cert.pem",
        ],
        cwd=work,
        check=True,
        capture_output=True,
    )


@contextlib.contextmanager
def nginx(root, work):
    require("nginx")
    make_certificate(work)
    (work / "users").write_text(LOGIN.replace(":", ":{PLAIN}") + "\n")
    ports = {"port": free_port(), "tls_port": free_port()}
    (work / "nginx.conf").write_text(NGINX_CONF.format(work=work, root=root, **ports))
    with Job(["nginx", "-e", "stderr", "-c", str(work / "nginx.conf")], work / "nginx.log"):
        wait_for(lambda: is_listening(ports["port"]), f"nginx, says {work}/nginx.log")
        yield SimpleNamespace(
            host=f"127.0.0.1:{ports['port']}",
            tls_host=f"127.0.0.1:{ports['tls_port']}",
            certificate=work / "cert.pem",
        )


class S3:
    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.env = os.environ | {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": S3_KEY,
            "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        }

    def put(self, files):
        """Takes {BUCKET/KEY: path}, and says whether all went well."""
        words = [
            "curl",
            "-sSf",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            f"{S3_KEY}:{S3_SECRET}",
        ]
        words += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--fail-early"]
        for name, path in files.items():
            words += ["-T", path, f"{self.endpoint}/{quote(name)}"]
        return subprocess.run(words, capture_output=True).returncode == 0


@contextlib.contextmanager
def seaweedfs(work):
    require("weed", "curl")
    user = {"name": "test", "credentials": [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]}
    public = {"name": "anonymous", "actions": ["Read:public"]}
    identities = [user | {"actions": ["Admin", "Read", "List", "Write"]}, public]
    (work / "s3.json").write_text(json.dumps({"identities": identities}))
    port = free_port()
    words = ["weed", "server", "-s3", f"-dir={work}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    words += [f"-s3.config={work}/s3.json", f"-s3.port={port}", "-s3.port.iceberg=0"]
    words += ["-master.telemetry=false", "-master.volumeSizeLimitMB=32", "-volume.max=50"]
    words += ["-volume.minFreeSpace=0", "-master.raftHashicorp"]
    words += [
        f"-{part}.port{kind}={free_port()}"
        for part in ("master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    with Job([*words, f"-s3.port.grpc={free_port()}"], work / "weed.log"):
        s3 = S3(port)
        wait_for(lambda: is_listening(port), f"SeaweedFS, says {work}/weed.log")
        for bucket in ("data", "public"):
            wait_for(lambda b=bucket: s3.put({b: os.devnull}), f"bucket, says {work}/weed.log")
        wait_for(lambda: s3.put({"data/ready": work / "s3.json"}), "upload")
        yield s3
