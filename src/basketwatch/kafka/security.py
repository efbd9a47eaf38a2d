"""How clients sign in: TLS, a password, an OAuth token or AWS credentials."""

import ssl
import time
from base64 import b64encode
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from kafka.net.sasl.oauth import AbstractTokenProvider
from msgspec import DecodeError, Struct, json

from basketwatch.kafka.settings import KafkaSettings, OAuthSettings

_TIMEOUT = 3.0
"""A client may renew a token on its network thread, which does nothing else meanwhile."""


class Security:
    """The `options` of every client. Call `prepare` before making one."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._tokens = _Tokens(settings, settings.oauth) if settings.oauth else None
        sasl = settings.password is not None or settings.mechanism == "AWS_MSK_IAM"
        implied = bool(settings.ca_file or settings.cert_file or sasl)
        tls = implied if settings.tls is None else settings.tls
        self.options: dict[str, object] = {
            "ssl_context": _tls_context(settings) if tls else None,
            "security_protocol": ("SASL_" if sasl else "") + ("SSL" if tls else "PLAINTEXT"),
            "sasl_mechanism": settings.mechanism if sasl else None,
            "sasl_plain_username": settings.username,
            "sasl_plain_password": settings.password and settings.password.value,
            "sasl_oauth_token_provider": self._tokens,
        }

    def prepare(self) -> None:
        """Raise if there are no credentials to be had. A client would only time out."""
        if self._tokens:
            self._tokens.token()
        elif self._settings.mechanism == "AWS_MSK_IAM":
            _require_aws_credentials()


class _Grant(Struct):
    access_token: str
    expires_in: float = 60


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """OAuth's client credentials grant (RFC 6749, section 4.4)."""

    def __init__(self, settings: KafkaSettings, oauth: OAuthSettings) -> None:
        self._oauth, self._client = oauth, settings.username or ""
        self._secret = settings.password.value if settings.password else ""
        self._tls = ssl.create_default_context(cafile=oauth.ca_file)
        self._token, self._renew_at, self._expires_at = "", -1.0, -1.0

    def token(self) -> str:
        """Renewed at half of its life, and used to the end while its issuer is down."""
        if (now := time.monotonic()) > self._renew_at:
            try:
                grant = self._request()
            except ConnectionError:
                if now > self._expires_at:
                    raise
                self._renew_at = (now + self._expires_at) / 2
            else:
                self._token, self._expires_at = grant.access_token, now + grant.expires_in
                self._renew_at = now + grant.expires_in / 2
        return self._token

    def extensions(self) -> dict[str, str]:
        return self._oauth.extensions

    def _request(self) -> _Grant:
        url, scope = self._oauth.token_url, self._oauth.scope
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        request = Request(url, urlencode(form).encode(), {"Accept": "application/json"})
        login = f"{quote_plus(self._client)}:{quote_plus(self._secret)}".encode()
        request.add_unredirected_header("Authorization", f"Basic {b64encode(login).decode()}")
        try:
            with urlopen(request, timeout=_TIMEOUT, context=self._tls) as answer:
                return json.decode(answer.read(1 << 20), type=_Grant, strict=False)
        except HTTPError as error:
            if error.code in (400, 401, 403):
                raise PermissionError(
                    f"{url} refused client {self._client!r} ({error.code}): check "
                    "`kafka.username`, `password` and `oauth.scope`"
                ) from None
            problem = f"it answered {error.code}"
        except DecodeError:
            problem = "its answer has no token"
        except (OSError, HTTPException) as error:
            problem = str(error)
        raise ConnectionError(f"cannot get a token from {url}: {problem}")


def _require_aws_credentials() -> None:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session
    except ImportError:
        raise ValueError('AWS_MSK_IAM needs an extra: pip install "basketwatch[msk]"') from None
    try:
        session = Session()
        if not session.get_config_variable("region"):
            raise ValueError("AWS_MSK_IAM needs the cluster's region: set AWS_DEFAULT_REGION")
        if not (credentials := session.get_credentials()):
            raise ConnectionError("AWS_MSK_IAM found no credentials: give this process a role")
        credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise ConnectionError(f"cannot get AWS credentials: {error}") from None


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    keys = "`kafka.ca_file`"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            keys = "`kafka.cert_file`, `key_file` and `key_password`"
            password = settings.key_password.value if settings.key_password else ""
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        raise ValueError(f"cannot load a PEM file ({error.strerror}): check {keys}") from None
    return context
