"""What counts as text, and how its bytes become lines.

Lines end at LF only: `splitlines` would also break at CR, form feed and U+2028.
"""

from __future__ import annotations

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from io import BytesIO

LF = b"\n"
CRLF = b"\r\n"

_WIDE_CODECS = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


def is_text(data: bytes) -> bool:
    """Whether the data has lines: it holds no NUL, or it is well-formed UTF-16 with a BOM."""
    return b"\0" not in data or wide_codec(data) is not None


def wide_codec(data: bytes) -> str | None:
    """The codec of UTF-16 text; None for anything else."""
    codec = _WIDE_CODECS.get(data[:2])
    try:
        return codec if codec and "\0" not in data.decode(codec) else None
    except UnicodeDecodeError:
        return None


def flatten(data: bytes) -> bytes:
    """The form whose lines end at the byte LF: UTF-16 becomes UTF-8, BOM and all."""
    codec = wide_codec(data)
    return data.decode(codec).encode() if codec else data


def unflatten(flat: bytes, codec: str | None) -> bytes:
    """The inverse of `flatten`, given the `wide_codec` of the original."""
    if codec is None:
        return flat
    # Line by line, since lines of a Latin-1 version may have joined the UTF-8 ones.
    return "".join(map(_characters, BytesIO(flat))).encode(codec)


def split(data: bytes) -> list[bytes]:
    """The lines of the flat form, with their endings."""
    return BytesIO(flatten(data)).readlines()


def readable(line: bytes) -> str:
    """One line for display, without its ending or a BOM."""
    return _characters(line.removeprefix(BOM_UTF8).removesuffix(CRLF).removesuffix(LF))


def decode(data: bytes) -> str:
    """The whole text, with its endings and without a BOM."""
    return _characters(flatten(data).removeprefix(BOM_UTF8))


def encode_like(text: str, model: bytes) -> bytes:
    """Text with LF endings, in the encoding, BOM and prevailing line ending of `model`."""
    flat = flatten(model)
    bom = BOM_UTF8 if flat.startswith(BOM_UTF8) else b""
    fits_latin1 = not _is_utf8(flat) and max(text, default="") <= "\xff"
    body = text.encode("latin-1" if fits_latin1 else "utf-8", "surrogatepass")
    if prevailing_ending(flat) == CRLF:
        body = body.replace(CRLF, LF).replace(LF, CRLF)
    return unflatten(bom + body, wide_codec(model))


def prevailing_ending(flat: bytes) -> bytes:
    return CRLF if 2 * flat.count(CRLF) > flat.count(LF) else LF


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _characters(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")
