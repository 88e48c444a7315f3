"""Tells this machine's addresses from others."""

import ipaddress

DEFAULT_PORT = 50051


def host_of(address: str) -> str:
    """The host of "host", "host:port" or "[::1]:port"."""
    return address[1:].partition("]")[0] if address.startswith("[") else address.partition(":")[0]


def with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
