"""OAUTHBEARER on a real broker, and MSK's IAM as far as the message that it would send."""

import json
import os
import time
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from kafka.net.sasl import get_sasl_mechanism

from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.security import Security
from basketwatch.kafka.settings import KafkaSettings, OAuthSettings
from basketwatch.settings import Secret
from tests.daemon.issuer import SECRET, issuing


@pytest.fixture
def issuer():
    with issuing() as server:
        yield server


def oauth(issuer, secret=SECRET, **more):
    section = OAuthSettings(issuer.url, scope="kafka", extensions={"logicalCluster": "lkc-1"})
    sign_in = {"mechanism": "OAUTHBEARER", "username": "client", "password": Secret(secret)}
    return KafkaSettings(oauth=section, **sign_in, **more)


def test_a_connection_outlives_its_first_token(broker, issuer):
    issuer.life, began = 8, time.monotonic()
    settings = oauth(
        issuer, brokers=f"localhost:{broker.secure_port}", ca_file=broker.data / "ca.pem"
    )
    with closing(Cluster(settings)) as cluster:
        while time.monotonic() < began + issuer.life + 2:
            with cluster.admin() as admin:
                assert admin.describe_topics(["any"])
            time.sleep(0.4)
    assert len(issuer.forms) > 1
    assert issuer.forms[0] == {"grant_type": ["client_credentials"], "scope": ["kafka"]}


def test_a_token_is_used_to_its_end_while_its_issuer_is_down(issuer, monkeypatch):
    tokens, began = Security(oauth(issuer)).options["sasl_oauth_token_provider"], time.monotonic()
    first = tokens.token()
    assert (tokens.token(), len(issuer.forms)) == (first, 1)
    issuer.status = 503
    monkeypatch.setattr(time, "monotonic", lambda: began + 3000)
    assert (tokens.token(), len(issuer.forms)) == (first, 2)
    monkeypatch.setattr(time, "monotonic", lambda: began + 4000)
    with pytest.raises(ConnectionError, match="it answered 503"):
        tokens.token()


def test_a_wrong_secret_is_named_and_never_sent_in_the_clear(issuer):
    with pytest.raises(PermissionError, match="refused client 'client'"):
        Security(oauth(issuer, "wrong")).prepare()
    with pytest.raises(ValueError, match="https://"):
        OAuthSettings("http://login.example.com/token")


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """No credentials from this machine, and no look for any beyond it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    return monkeypatch


def test_iam_says_what_it_lacks_and_then_signs_as_the_aws_sdk_does(aws):
    security, host = Security(KafkaSettings(mechanism="AWS_MSK_IAM")), "b-1.example.com"
    with pytest.raises(ValueError, match="AWS_DEFAULT_REGION"):
        security.prepare()
    aws.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    with pytest.raises(ConnectionError, match="no credentials"):
        security.prepare()
    aws.setenv("AWS_ACCESS_KEY_ID", "made-up")
    aws.setenv("AWS_SECRET_ACCESS_KEY", "made-up-too")
    security.prepare()

    mechanism = get_sasl_mechanism(security.options["sasl_mechanism"])(
        host=host, **security.options
    )
    sent = json.loads(mechanism.auth_bytes())
    signer = SigV4QueryAuth(
        Credentials("made-up", "made-up-too"), "kafka-cluster", "eu-west-1", 900
    )
    request = AWSRequest("GET", f"https://{host}/", params={"Action": "kafka-cluster:Connect"})
    request.context["timestamp"] = sent["x-amz-date"]
    signer._modify_request_before_signing(request)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert sent["x-amz-signature"] == signer.signature(text, request)
    assert (
        sent["x-amz-credential"] == dict(parse_qsl(urlsplit(request.url).query))["X-Amz-Credential"]
    )
