"""Make the HTTP client for a gateway: its address, its proxy and the certificates that it trusts."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from afterword import __version__
from afterword.base.folders import from_home, variable
from afterword.errors import ConfigError, UnavailableError

if TYPE_CHECKING:
    import ssl

    import httpx

    from afterword.settings import Settings


_HEADERS = {
    "User-Agent": f"afterword/{__version__}",
    "Accept": "application/json",
    "Accept-Encoding": "identity",  # so that the size of a reply is the size that is counted
}
#: What httpx and httpcore import whenever it is installed, and a hook has no use for.
_OPTIONAL_MODULES = ("click", "anyio", "trio", "h2", "brotli", "brotlicffi", "zstandard")


def open_client(settings: Settings) -> tuple[httpx.Client, httpx.URL | None]:
    """Make the client, and name the proxy that it uses. httpx's own choice would proxy loopback too."""
    import ssl

    import httpx

    url = _base_url(settings)
    # Plain HTTP gets a context that trusts nobody: loading certificates costs four interpreter starts.
    trust = _trust(settings.ca_file) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        proxy = httpx.Proxy(named) if (named := _proxy(url)) else None
        if proxy and proxy.url.scheme == "https":  # a public authority may sign it, or the gateway's
            proxy.ssl_context = _trust(settings.ca_file, _trust_of_system())
        transport = httpx.HTTPTransport(verify=trust, proxy=proxy)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise ConfigError(
            "The proxy in the environment cannot be used. Name an HTTP proxy, or put the gateway in NO_PROXY."
        ) from None
    client = httpx.Client(base_url=url, headers=_HEADERS, transport=transport, trust_env=False)
    return client, proxy.url if proxy else None


def _base_url(settings: Settings) -> httpx.URL:
    import httpx

    with contextlib.suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(settings.gateway_url)
        is_plain = not (url.userinfo or url.query or url.fragment)
        names_host = url.host and "%" not in url.host and 0 <= (url.port or 0) < 65536
        if url.scheme in ("http", "https") and names_host and is_plain:
            return url
    raise ConfigError(
        f"The gateway URL from {settings.gateway_source} cannot be used. "
        "It must start with https:// or http://, name a host, and hold no credential or query."
    )


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in ("localhost", "localhost.")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _proxy(url: httpx.URL) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    exempt = proxies.get("no", "").replace(",", " ").split()
    if is_loopback(url.host) or proxy_bypass(url.netloc.decode()) or any(_covers(one, url) for one in exempt):
        return None
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _covers(exempt: str, url: httpx.URL) -> bool:
    """Match the entries of NO_PROXY that urllib does not know: `10.0.0.0/8`, `*.example.com` and `*`."""
    import fnmatch
    import ipaddress

    try:
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(exempt, strict=False)
    except ValueError:
        return fnmatch.fnmatchcase(url.host, exempt.lower())


def _trust(ca_file: str, context: ssl.SSLContext | None = None) -> ssl.SSLContext:
    """Load the certificates that the user names, or else the system's. They are added to any `context`."""
    import ssl

    file = from_home(ca_file) if ca_file else variable("SSL_CERT_FILE")
    folder = "" if ca_file else variable("SSL_CERT_DIR")
    if not (file or folder):
        return context or _trust_of_system()
    # Not `create_default_context`, which since Python 3.13 refuses an authority from `openssl req -x509`.
    context = context or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a company hands out its issuing authority alone
    try:
        context.load_verify_locations(file or None, folder or None)
    except (OSError, ValueError):
        setting = "caFile" if ca_file else "SSL_CERT_FILE"
        message = f"{setting} does not name a readable certificate. Set it to a file in PEM format."
        raise UnavailableError(message, "certificate") from None
    return context


def _trust_of_system() -> ssl.SSLContext:
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if sys.platform == "linux" and not ssl.get_default_verify_paths().cafile:
        import certifi  # a slim container has no certificates of its own

        context.load_verify_locations(certifi.where())
    return context


class _WithoutOptionalModules:
    """An import hook under which they count as not installed, which httpx and httpcore allow for."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in _OPTIONAL_MODULES:
            raise ModuleNotFoundError(name=name)


@contextlib.contextmanager
def lean_imports() -> Iterator[None]:
    """Halve the time that importing httpx takes, which is most of a hook's."""
    if "httpx" in sys.modules:
        yield
        return
    finder: Any = _WithoutOptionalModules()
    sys.meta_path.insert(0, finder)
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        gc.freeze()  # modules are never garbage: neither the next collection nor the exit need walk them
        if collecting:
            gc.enable()
