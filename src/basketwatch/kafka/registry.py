"""Avro schemas, from files or from a registry that speaks Confluent's API."""

import ssl
import time
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from msgspec import DecodeError, Struct, field, json

from basketwatch.events.formats.format import FetchSchema, SchemaId
from basketwatch.events.formats.settings import InputSettings, RegistrySettings

_TIMEOUT = 10.0
_MAX_ANSWER = 16 * 2**20
_MAX_REFERENCES = 200
_SUBJECTS_TRIED = 5
_NO_SUCH_SCHEMA = (40401, 40402, 40403)
"""The registry's codes for an unknown subject, version and schema."""
_NOT_ABOUT_THE_SCHEMA = (401, 407, 408, 429, 502, 503, 504)
"""These statuses speak of the login, the load or the way to the registry."""
_LASTING = 20.0
"""A server error that one schema alone has had for this many seconds is taken to be for good."""

Answer = TypeVar("Answer")


class RegistryUnavailableError(OSError):
    """The registry gave no usable answer. The message may be sound, so try it again later."""


class _RefusedError(RegistryUnavailableError):
    """An answer that is not what was asked for. `code` is the registry's own, if it gave one."""

    def __init__(self, message: str, status: int, code: int | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class _Reference(Struct, frozen=True):
    subject: str
    version: int


class _Schema(Struct):
    schema: str
    kind: str = field(default="AVRO", name="schemaType")
    references: list[_Reference] | None = None


class _Refusal(Struct):
    error_code: int


def schema_source(settings: InputSettings) -> FetchSchema:
    """The `fetch_schema` of an input's decoder. Its files are read now, and are looked in first."""
    files = {id: path.read_text(encoding="utf-8-sig") for id, path in settings.schemas.items()}
    registry = settings.registry and _Registry(settings.registry)

    def fetch_schema(id: SchemaId) -> Sequence[str]:
        if isinstance(id, int) and id in files:
            return [files[id]]
        if registry:
            return registry.schemas(id)
        raise ValueError(f"Avro schema {id} is not in the input's `schemas`")

    return fetch_schema


class _Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        self._settings = settings
        self._tls = ssl.create_default_context(cafile=settings.ca_file)
        self._last_given = "/schemas/ids/1"
        """The path of the last schema that the registry gave, or else of the first that it has."""
        self._failing: dict[str, float] = {}
        """Since when each path has had server errors while the registry gave other schemas."""

    def schemas(self, id: SchemaId) -> list[str]:
        """A schema, after all those that it refers to."""
        texts: list[str] = []
        seen: set[_Reference] = set()

        def collect(path: str) -> None:
            found = self._schema(path)
            if found.kind != "AVRO":
                raise ValueError(f"schema {id} is {found.kind}, not Avro")
            for reference in found.references or ():
                if len(seen) == _MAX_REFERENCES:
                    raise ValueError(f"schema {id} has more than {_MAX_REFERENCES} references")
                if reference not in seen:
                    seen.add(reference)
                    subject = quote(reference.subject, safe="")
                    collect(f"/subjects/{subject}/versions/{reference.version}?deleted=true")
            texts.append(found.schema)

        collect(f"/schemas/{'ids' if isinstance(id, int) else 'guids'}/{id}")
        return texts

    def _schema(self, path: str) -> _Schema:
        """Raises ValueError if the registry works, and will not give this schema."""
        since = self._failing.pop(path, time.monotonic())
        try:
            found = self._get(path, _Schema)
        except _RefusedError as refusal:
            if refusal.code in _NO_SUCH_SCHEMA:
                raise ValueError(f"the schema registry has nothing at {path}") from None
            if refusal.status in _NOT_ABOUT_THE_SCHEMA or not self._gives_others():
                raise
            try:  # It may have come back between the two questions, so it is asked again.
                return self._get(path, _Schema)
            except _RefusedError as second:
                if second.status != refusal.status:
                    raise
            if not 400 <= refusal.status < 500:
                self._failing[path] = since
                if time.monotonic() < since + _LASTING:
                    raise
            raise ValueError(
                f"the schema registry gives other schemas, but answers {refusal.status} for {path}"
            ) from None
        self._last_given = path
        return found

    def _gives_others(self) -> bool:
        """False for a wrong address, for a login without rights, and in an outage."""
        with suppress(_RefusedError):
            return bool(self._get(self._last_given, _Schema))
        with suppress(_RefusedError):
            for subject in self._get("/subjects", list[str])[:_SUBJECTS_TRIED]:
                path = f"/subjects/{quote(subject, safe='')}/versions/latest"
                with suppress(_RefusedError):
                    self._get(path, _Schema)
                    self._last_given = path
                    return True
        return False

    def _get(self, path: str, kind: type[Answer]) -> Answer:
        settings = self._settings
        request = Request(settings.url.rstrip("/") + path, headers={"Accept": "application/json"})
        if settings.username:
            login = f"{settings.username}:{settings.password.value if settings.password else ''}"
            basic = f"Basic {b64encode(login.encode()).decode()}"
            request.add_unredirected_header("Authorization", basic)
        unusable = f"cannot use the schema registry {settings.url}"
        try:
            with urlopen(request, timeout=_TIMEOUT, context=self._tls) as answer:
                return json.decode(answer.read(_MAX_ANSWER), type=kind)
        except HTTPError as error:
            advice = ": check `username` and `password`" if error.code in (401, 403) else ""
            problem = f"{unusable}: it answered {error.code}{advice}"
            raise _RefusedError(problem, error.code, _own_code(error)) from None
        except DecodeError:
            raise _RefusedError(f"{unusable}: its answer is no schema", 200) from None
        except (OSError, HTTPException, ValueError) as error:
            raise RegistryUnavailableError(f"{unusable}: {error}") from None


def _own_code(error: HTTPError) -> int | None:
    """An answer from a wrong address or a proxy has none."""
    with error, suppress(OSError, HTTPException, ValueError):
        return json.decode(error.read(_MAX_ANSWER), type=_Refusal).error_code
    return None
