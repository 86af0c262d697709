"""Who may call: holders of a key or, where no keys are set, programs on this machine."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from app.http.errors import HttpError
from app.settings import Settings, revealed
from churn import Actor, InputError, Permission

Scope = Mapping[str, Any]
Headers = dict[bytes, bytes]

_OPEN = re.compile(
    r"/(health|ready|docs|report|openapi\.json|static/.*|docs/assets/.*|v2/health/(live|ready)|)"
)
_RELAY_HEADERS = (
    *(b"forwarded", b"x-forwarded", b"x-original-", b"x-real-ip", b"via", b"x-client-ip"),
    *(b"true-client-ip", b"cf-connecting-ip", b"x-cluster-client-ip", b"x-envoy-"),
)
_COMMENT = re.compile(r"(^|\s)#.*", re.MULTILINE)
_JOURNAL_KEY = re.compile(rb"([^:]+?)\s*:\s*(read|write)\s*:\s*(.+)")
_SET_KEYS = "set CHURN_API_KEYS, or CHURN_ALLOW_KEYLESS=true if something else guards the port"
# A journal key's rights, by the word that lists it.
_RIGHTS = {b"read": frozenset({Permission.READ}), b"write": frozenset(Permission)}
_SCORER = Actor("a caller", frozenset())
_STRANGER = Actor("a caller", frozenset(), is_identified=False)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._page_hosts = {host.strip().lower() for host in settings.page_hosts.split(",")} - {""}
        self.needs_key = bool(settings.api_keys or settings.api_keys_file)
        try:
            self._keys = _listed(settings.api_keys, settings.api_keys_file)
        except OSError as error:
            raise InputError(
                f"cannot read CHURN_API_KEYS_FILE: {error.strerror}", code="invalid_setting"
            ) from None
        try:
            self._holders = self._read_holders()
        except OSError as error:
            raise InputError(
                f"cannot read CHURN_JOURNAL_KEYS_FILE: {error.strerror}", code="invalid_setting"
            ) from None
        if None in self._holders.values():
            raise InputError(
                "each of the journal's keys must be name:read:key or name:write:key",
                code="invalid_setting",
            )
        if self.needs_key and not self._keys:
            raise InputError(
                "CHURN_API_KEYS or CHURN_API_KEYS_FILE is set, but holds no key",
                code="invalid_setting",
            )

    def refresh(self) -> None:
        """Takes up rotated keys. While the file is being replaced, the old ones hold."""
        with suppress(OSError):
            self._keys = _listed(self._settings.api_keys, self._settings.api_keys_file)
        with suppress(OSError):
            self._holders = self._read_holders()

    def refuse_address(self, host: str) -> None:
        if not (self.needs_key or self._settings.allow_keyless or is_loopback(host)):
            raise InputError(
                f"will not listen on {host or 'all addresses'} without keys: {_SET_KEYS}",
                code="keys_required",
            )

    def check(self, scope: Scope, path: str, headers: Headers) -> None:
        """Raises unless the caller may reach the service at all."""
        if not self.needs_key:
            if not (self._holders and self._holder(headers)):
                self._check_keyless(scope, headers)
            return
        if not (self.has_key(headers) or _OPEN.fullmatch(path)):
            message = "send a valid API key in X-API-Key or Authorization: Bearer"
            raise HttpError(401, message, {"WWW-Authenticate": "Bearer"})

    def has_key(self, headers: Headers) -> bool:
        offered, valid = _offered(headers), False
        for key in self._keys:
            valid |= compare_digest(offered, key)
        return valid or self._holder(headers) is not None

    def actor(self, headers: Headers) -> Actor:
        """Who sent these headers. Only a journal key gives any permission, from any address."""
        return self._holder(headers) or (_SCORER if self.has_key(headers) else _STRANGER)

    def _holder(self, headers: Headers) -> Actor | None:
        """The owner of the journal key that was sent. It compares them all, to take equal time."""
        offered, owner = _offered(headers), None
        for key, holder in self._holders.items():
            if compare_digest(offered, key):
                owner = holder
        return owner

    def _check_keyless(self, scope: Scope, headers: Headers) -> None:
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if not self._settings.allow_keyless:
            # A proxy on this machine calls from loopback, and may say on whose behalf.
            relayed = any(name.startswith(_RELAY_HEADERS) for name in headers)
            if relayed or (scope["client"] and not _is_local(scope["client"][0])):
                raise HttpError(403, f"without keys only this machine is served: {_SET_KEYS}")
        site = headers.get(b"sec-fetch-site")
        followed_a_link = scope["method"] == "GET" and headers.get(b"sec-fetch-dest") == b"document"
        foreign = site in (b"cross-site", b"same-site") and not followed_a_link
        if foreign or (origin and origin.partition(b"://")[2] != host):
            raise HttpError(403, "without keys, requests from another site's page are refused")
        # Another site can point its own name at this address, and so pass for this origin.
        if origin or site or not self._settings.allow_keyless:
            name = _host_name(host)
            own = scope["server"] and name == scope["server"][0]
            if name and not (own or is_loopback(name) or name in self._page_hosts):
                raise HttpError(403, "without keys, use localhost or a name in CHURN_PAGE_HOSTS")

    def _read_holders(self) -> dict[bytes, Actor | None]:
        """The owner of each journal key. A malformed line has none, and so opens nothing."""
        holders: dict[bytes, Actor | None] = {}
        for line in _listed(self._settings.journal_keys, self._settings.journal_keys_file):
            if parts := _JOURNAL_KEY.fullmatch(line):
                name, right, key = parts.groups()
                holders[key] = Actor(name.decode(), _RIGHTS[right])
            else:
                holders[line] = None
        return holders


def _listed(keys: SecretStr | None, file: Path | None) -> list[bytes]:
    text = revealed(keys) or ""
    text += "," + _COMMENT.sub("", file.read_text("utf-8-sig", "replace")) if file else ""
    return [key.strip().encode() for key in re.split(r"[,\n]", text) if key.strip()]


def _offered(headers: Headers) -> bytes:
    if key := headers.get(b"x-api-key"):
        return key
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b""


@lru_cache(maxsize=64)
def _host_name(host: bytes) -> str:
    return re.sub(r":\d+$", "", host.decode("latin-1")).strip("[]").lower()


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _is_local(client: str) -> bool:
    """A client with no IP address came through a Unix socket, or from within the process."""
    return is_loopback(client) or not ("." in client or ":" in client)
