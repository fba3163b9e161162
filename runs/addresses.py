"""Keeping what users aim, such as connections and webhooks, away from the server's own networks."""

import ipaddress
import os
import socket
import sys
from typing import Any

NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def leads_somewhere_private(host: str) -> bool:
    """An early warning. A name can change its address, so `Fence` has the last word."""
    try:
        return not all(is_public(str(found[4][0])) for found in socket.getaddrinfo(host.strip("[]"), None))
    except (OSError, UnicodeError):
        return False


class Fence:
    """From now on this process connects only to public addresses. It cannot be taken down again.

    It sees the address that each socket is given, after every name has been resolved and every redirect read.
    """

    def __init__(self) -> None:
        self.was_hit = False
        os.environ["no_proxy"] = "*"  # a proxy would connect on our behalf
        sys.addaudithook(self._check)

    def _check(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and not (isinstance(arguments[1], tuple) and is_public(arguments[1][0])):
            self.was_hit = True
            raise PermissionError("private address")
