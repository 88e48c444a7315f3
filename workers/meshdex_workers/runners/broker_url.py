"""Reads a Redis URL as Redis's own clients write it, and restates it for Celery."""

import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

import kombu
from kombu.utils.url import parse_url

from meshdex_shapes.errors import InputError

_SCHEMES = {
    "redis": "redis",
    "rediss": "rediss",
    "valkey": "redis",
    "valkeys": "rediss",
    "sentinel": "sentinel",
    "unix": "redis+socket",
    "redis+socket": "redis+socket",
}


@dataclass(frozen=True)
class BrokerUrl:
    """`tls` and `sentinel` are what kombu wants as settings, beside the URL."""

    url: str = field(repr=False)
    tls: dict[str, Any]
    sentinel: dict[str, Any] = field(repr=False)


def parse_broker_url(text: str) -> BrokerUrl:
    try:
        parsed = _parse(text)
        int(kombu.Connection(parsed.url).virtual_host.strip("/") or 0)
    except KeyError, TypeError, ValueError:  # not passed on: they may quote part of a password
        raise InputError(
            "the broker must be a Redis URL, such as redis://localhost:6379/0 or "
            "sentinel://one:26379,two:26379/0?master_name=mymaster"
        ) from None
    return parsed


def _parse(text: str) -> BrokerUrl:
    address, _, query = text.partition("?")
    scheme, _, rest = address.partition("://")
    scheme, options = _SCHEMES[scheme], dict(parse_qsl(query))
    if scheme == "redis+socket":
        options = {"virtual_host" if name == "db" else name: v for name, v in options.items()}
        return BrokerUrl(f"{scheme}://{rest}?{urlencode(options)}", {}, {})
    tls = _tls(scheme, {name: options.pop(name) for name in list(options) if name[:4] == "ssl_"})
    sentinel = _sentinel(options, tls) if scheme == "sentinel" else {}
    # Celery lists sentinels as whole URLs between semicolons, and Redis's clients between commas.
    places = rest.split(";sentinel://") if sentinel else [rest]
    database = options.pop("db", places[-1].partition("/")[2])
    login, at, _ = places[0].rpartition("@")
    hosts = [
        host for place in places for host in place.rpartition("@")[2].partition("/")[0].split(",")
    ]
    if len(hosts) > 1 and not sentinel:
        raise ValueError
    urls = [f"{scheme}://{login}{at}{host}/{database}?{urlencode(options)}" for host in hosts]
    for url in urls:
        parse_url(url)
    return BrokerUrl(";".join(urls), tls, sentinel)


def _tls(scheme: str, given: dict[str, str]) -> dict[str, Any]:
    """Left to itself kombu checks nothing, and one option in the URL drops all our settings."""
    if scheme != "rediss" and not given:
        return {}
    options = parse_url(f"rediss://?{urlencode(given)}").get("ssl", {})
    required = options.setdefault("ssl_cert_reqs", ssl.CERT_REQUIRED)
    return {"ssl_check_hostname": required != ssl.CERT_NONE, **options}


def _sentinel(options: dict[str, str], tls: dict[str, Any]) -> dict[str, Any]:
    """Takes its own out of `options`. The URL's password is the master's, not the sentinels'."""
    return {
        "master_name": options.pop("master_name", "mymaster"),
        "sentinel_kwargs": {
            "username": options.pop("sentinel_username", None),
            "password": options.pop("sentinel_password", None),
            "socket_timeout": 5,
            **({"ssl": True, **tls} if tls else {}),
        },
    }
